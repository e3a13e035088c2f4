#include "engine/evaluator.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"

namespace linnet {
namespace {

constexpr size_t kDefaultContext = 4096;
constexpr size_t kMaxContext = size_t{1} << 20;
constexpr size_t kDefaultBatch = 256;
constexpr size_t kMaxBatch = 4096;

Result<size_t> choose_context(const Model& model, size_t asked) {
  const TextSettings& text = model.container().text();
  if (asked == 0) return std::min<size_t>(text.trained_context, kDefaultContext);
  const size_t limit =
      text.context_is_limit ? std::min<size_t>(text.trained_context, kMaxContext) : kMaxContext;
  if (asked > limit)
    return fail(ErrorCode::kLimit, "a context of ", asked, " tokens is past this model's limit of ", limit);
  if (asked > text.trained_context) {
    model.engine().log(LogLevel::kWarning, "the model was trained on ", text.trained_context,
                       " tokens of context, and may ramble past that");
  }
  return asked;
}

}  // namespace

Result<Evaluator> Evaluator::create(const Model& model, SessionOptions options) {
  if (options.batch > kMaxBatch)
    return fail(ErrorCode::kLimit, "a batch of ", options.batch, " tokens is past the limit of ", kMaxBatch);
  LINNET_ASSIGN(options.context, choose_context(model, options.context));
  options.batch = std::min(options.batch ? options.batch : kDefaultBatch, options.context);
  Engine& engine = model.engine();
  engine.log(LogLevel::kInfo, "context: ", options.context, " tokens");
  LINNET_ASSIGN(KvCache cache, KvCache::create(model.plan().caches, options.cache, options.context));
  return Evaluator(model.plan(), options, std::move(cache),
                   make_cpu_backend({model.container().program(),
                                     engine.kernels(),
                                     engine.pool(),
                                     {options.batch, options.context, options.float_activations}}));
}

Evaluator::Evaluator(const Plan& plan, const SessionOptions& options, KvCache cache,
                     std::unique_ptr<Backend> backend)
    : plan_(plan),
      context_(options.context),
      batch_(options.batch),
      cache_(std::move(cache)),
      backend_(std::move(backend)),
      arena_(batch_ * plan.arena_floats_per_token()) {
  sequence_.reserve(context_);
}

Result<size_t> Evaluator::assign(std::span<const Token> tokens, size_t outputs) {
  if (tokens.empty()) return fail(ErrorCode::kInvalidArgument, "the prompt has no tokens");
  if (tokens.size() > context_) {
    return fail(ErrorCode::kContextFull, "the prompt has ", tokens.size(), " tokens, and the context holds ",
                context_);
  }
  if (outputs > tokens.size()) {
    return fail(ErrorCode::kInvalidArgument, "logits were asked for ", outputs, " of ", tokens.size(),
                " tokens");
  }
  for (const Token token : tokens) {
    if (static_cast<size_t>(token) >= plan_.vocabulary()) {
      return fail(ErrorCode::kInvalidArgument, "token ", token, " is outside the vocabulary of ",
                  plan_.vocabulary());
    }
  }
  const size_t shared = std::ranges::mismatch(tokens, sequence_).in1 - tokens.begin();
  evaluated_ = std::min({evaluated_, shared, tokens.size() - outputs});
  sequence_.assign(tokens.begin(), tokens.end());
  follow_length();
  return evaluated_;
}

void Evaluator::append(Token token) {
  sequence_.push_back(token);
  follow_length();
}

void Evaluator::clear() {
  sequence_.clear();
  evaluated_ = 0;
}

// Keys turned with one list of frequencies are of no use with the other.
void Evaluator::follow_length() {
  const bool is_long = plan_.long_after && sequence_.size() > *plan_.long_after;
  if (std::exchange(long_sequence_, is_long) != is_long) evaluated_ = 0;
}

template <typename ReadHead>
bool Evaluator::run_batches(size_t outputs, const std::atomic<bool>& cancelled, const ReadHead& read_head) {
  const size_t first_output = sequence_.size() - outputs;
  while (evaluated_ < sequence_.size()) {
    const size_t end = std::min(evaluated_ + batch_, sequence_.size());
    const Batch batch = {.tokens = sequence().subspan(evaluated_, end - evaluated_),
                         .position = evaluated_,
                         .outputs = end - std::clamp(first_output, evaluated_, end),
                         .long_sequence = long_sequence_,
                         .cache = &cache_,
                         .arena = arena_.data()};
    for (size_t op = 0; op + 1 < plan_.ops.size(); ++op) {
      if (cancelled.load(std::memory_order_relaxed)) return false;
      backend_->run(batch, op, op + 1);
    }
    if (batch.outputs > 0) read_head(batch);
    evaluated_ = end;
  }
  return true;
}

bool Evaluator::advance(size_t outputs, float* logits, const std::atomic<bool>& cancelled) {
  return run_batches(outputs, cancelled, [&](const Batch& batch) {
    backend_->logits(batch, batch.rows() - batch.outputs, batch.outputs, logits);
    logits += batch.outputs * plan_.vocabulary();
  });
}

bool Evaluator::advance_to_screen(float* logits, const std::atomic<bool>& cancelled) {
  return run_batches(1, cancelled,
                     [&](const Batch& batch) { backend_->screen_logits(batch, batch.rows() - 1, logits); });
}

}  // namespace linnet
