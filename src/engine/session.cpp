#include "engine/session.h"

#include <algorithm>
#include <cmath>

#include "engine/session_file.h"
#include "platform/clock.h"

namespace linnet {
namespace {

// The screen ranks well enough to find this many of the best tokens among those that it shortlists.
constexpr size_t kMaxScreenedTopK = 64;

size_t shortlist_size(const Plan& plan, const SessionOptions& options) {
  if (options.whole_head || !plan.head().table.screen) return 0;
  return std::max<size_t>(512, plan.vocabulary() / 96);
}

}  // namespace

Result<std::unique_ptr<Session>> Session::create(std::shared_ptr<const Model> model,
                                                 const SessionOptions& options) {
  LINNET_ASSIGN(auto evaluator, Evaluator::create(*model, options));
  return std::make_unique<Session>(std::move(model), std::move(evaluator));
}

Session::Session(std::shared_ptr<const Model> model, std::unique_ptr<Evaluator> evaluator)
    : model_(std::move(model)),
      evaluator_(std::move(evaluator)),
      sampler_(model_->engine().kernels(), model_->plan().vocabulary(), model_->padding_ids()),
      stream_(model_->tokenizer().max_piece_bytes()),
      shortlist_size_(shortlist_size(model_->plan(), fit().options)),
      logits_(model_->plan().vocabulary()),
      adjusted_(logits_.size()) {}

Result<std::unique_ptr<Session>> Session::fork() const {
  LINNET_ASSIGN(auto twin, create(model_, fit().options));
  twin->evaluator_->copy(*evaluator_);
  return twin;
}

Status Session::save(const Path& path, std::string_view note) {
  const Evaluator::Use use(*evaluator_);
  return save_session(*evaluator_, path, note);
}

Result<std::string> Session::restore(const Path& path) {
  const Evaluator::Use use(*evaluator_);
  return restore_session(*evaluator_, path);
}

// Bias and penalties act before the shortlist is drawn up, or a token that they promote could be missed.
Result<std::optional<Chunk>> Session::screened_step(const SamplingOptions& sampling, size_t answered,
                                                    const std::atomic<bool>& cancelled) {
  if (!evaluator_->advance_to_screen(logits_.data(), cancelled)) return std::nullopt;
  const std::span<const Token> seen = sequence().tokens();
  const bool adjusts = sampler_.adjusts(sampling);
  if (adjusts) {
    std::ranges::copy(logits_, adjusted_.begin());
    sampler_.adjust(adjusted_, sampling, seen, answered);
  }
  LINNET_ASSIGN(const auto tokens, sampler_.shortlist(adjusts ? adjusted_ : logits_, shortlist_size_));
  evaluator_->refine(tokens, logits_.data());
  if (std::ranges::any_of(tokens, [&](Token token) { return !std::isfinite(logits_[token]); }))
    return not_finite_error();
  sampler_.adjust(logits_, sampling, seen, answered);
  LINNET_ASSIGN(const Token token, sampler_.choose_among(tokens, logits_, sampling, position()));
  return Chunk{.token = token};
}

Result<std::optional<Chunk>> Session::step(const GenerateOptions& options, size_t answered,
                                           const std::atomic<bool>& cancelled) {
  const size_t matter = tokens_that_matter(options.sampling);
  if (shortlist_size_ > 0 && !options.logprobs && matter > 0 && matter <= kMaxScreenedTopK) {
    return screened_step(options.sampling, answered, cancelled);
  }
  if (!evaluator_->advance(1, logits_.data(), cancelled)) return std::nullopt;
  const std::span<const Token> seen = sequence().tokens();
  std::ranges::copy(logits_, adjusted_.begin());
  sampler_.adjust(adjusted_, options.sampling, seen, answered);
  Chunk chunk;
  LINNET_ASSIGN(chunk.token, sampler_.choose(adjusted_, options.sampling, position()));
  if (options.logprobs) {
    std::span<TokenValue> top(top_logprobs_.data(), options.top_logprobs);
    LINNET_ASSIGN(const float divisor, sampler_.log_probabilities(logits_, top));
    chunk.logprob = logits_[chunk.token] - divisor;
    chunk.top_logprobs = top;
  }
  return chunk;
}

Result<GenerateResult> Session::generate(const Prompt& prompt, const GenerateOptions& options,
                                         ChunkSink& sink, const std::atomic<bool>& cancelled) {
  const Stopwatch clock;
  const Tokenizer& tokenizer = model_->tokenizer();
  LINNET_TRY(check_sampling(options.sampling, logits_.size()));
  if (options.top_logprobs > kMaxTopLogprobs) {
    return fail(ErrorCode::kLimit, options.top_logprobs,
                " top log-probabilities were asked for, and the limit is ", kMaxTopLogprobs);
  }
  LINNET_TRY(stream_.start(options.stops, options.starts_text && tokenizer.strips_leading_space()));
  const Evaluator::Use use(*evaluator_);
  GenerateResult result;
  LINNET_ASSIGN(result.cached_tokens, evaluator_->assign(prompt, options.max_tokens > 0));
  result.prompt_tokens = sequence().size();

  const auto run = [&]() -> Result<FinishReason> {
    if (options.max_tokens == 0) {
      return evaluator_->advance(0, nullptr, cancelled) ? FinishReason::kLength : FinishReason::kCancelled;
    }
    for (;; ++result.decode_steps) {
      // Penalties count as much of the answer as is still held.
      const size_t rolling = sequence().dropped().total() > 0 ? sequence().dropped().after : 0;
      const size_t answered = std::min(result.generated_tokens, sequence().size() - rolling);
      LINNET_ASSIGN(std::optional<Chunk> chunk, step(options, answered, cancelled));
      if (!chunk) {
        result.decode_steps -= result.decode_steps > 0;
        return FinishReason::kCancelled;
      }
      if (result.decode_steps == 0) result.prefill_seconds = clock.seconds();
      if (!options.ignore_end_tokens && model_->ends_answer(chunk->token)) return FinishReason::kStop;
      if (!tokenizer.is_control(chunk->token)) chunk->text = stream_.push(tokenizer.piece(chunk->token));
      ++result.generated_tokens;
      if (!sink.take(*chunk) || cancelled) return FinishReason::kCancelled;
      if (stream_.stopped()) return FinishReason::kStop;
      if (result.generated_tokens == options.max_tokens || !sequence().can_grow())
        return FinishReason::kLength;
      evaluator_->append(chunk->token);
    }
  };
  const Result<FinishReason> reason = run();
  if (!reason.ok()) {
    rewind(0);  // The cache may hold NaN.
    return reason.error();
  }
  result.finish_reason = *reason;
  result.dropped_tokens = sequence().dropped().count;
  if (result.finish_reason != FinishReason::kCancelled) {
    if (const std::string_view rest = stream_.finish(); !rest.empty()) sink.take({.text = rest});
  }
  if (result.prefill_seconds == 0) {
    result.prefill_seconds = clock.seconds();
  } else {
    result.decode_seconds = clock.seconds() - result.prefill_seconds;
  }
  return result;
}

Status Session::logits(std::span<const Token> tokens, size_t rows, float* out,
                       const std::atomic<bool>& cancelled) {
  const Evaluator::Use use(*evaluator_);
  LINNET_TRY(evaluator_->assign({tokens}, rows));
  if (!evaluator_->advance(rows, out, cancelled))
    return fail(ErrorCode::kCancelled, "cancelled while evaluating");
  std::array<float, 64> maxima;
  if (model_->engine().kernels().bucket_maxima(out, rows * logits_.size(), maxima.size(), maxima.data()))
    return {};
  rewind(0);
  return not_finite_error();
}

}  // namespace linnet
