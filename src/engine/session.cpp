#include "engine/session.h"

#include <algorithm>

#include "platform/clock.h"

namespace linnet {

Result<std::unique_ptr<Session>> Session::create(std::shared_ptr<const Model> model,
                                                 const SessionOptions& options) {
  LINNET_ASSIGN(Evaluator evaluator, Evaluator::create(*model, options));
  return std::make_unique<Session>(std::move(model), std::move(evaluator));
}

Session::Session(std::shared_ptr<const Model> model, Evaluator evaluator)
    : model_(std::move(model)),
      evaluator_(std::move(evaluator)),
      sampler_(model_->engine().kernels(), model_->plan().vocabulary(), model_->padding_ids()),
      stream_(model_->tokenizer().max_piece_bytes()),
      logits_(model_->plan().vocabulary()),
      adjusted_(logits_.size()) {}

Result<std::optional<Chunk>> Session::step(const GenerateOptions& options, size_t answered,
                                           const std::atomic<bool>& cancelled) {
  if (!evaluator_.advance(1, logits_.data(), cancelled)) return std::nullopt;
  const std::span<const Token> sequence = evaluator_.sequence();
  std::ranges::copy(logits_, adjusted_.begin());
  sampler_.adjust(adjusted_, options.sampling, sequence, answered);
  Chunk chunk;
  LINNET_ASSIGN(chunk.token, sampler_.choose(adjusted_, options.sampling, sequence.size()));
  if (options.logprobs) {
    std::span<TokenValue> top(top_logprobs_.data(), options.top_logprobs);
    LINNET_ASSIGN(const float divisor, sampler_.log_probabilities(logits_, top));
    chunk.logprob = logits_[chunk.token] - divisor;
    chunk.top_logprobs = top;
  }
  return chunk;
}

Result<GenerateResult> Session::generate(std::span<const Token> prompt, const GenerateOptions& options,
                                         ChunkSink& sink, const std::atomic<bool>& cancelled) {
  const Stopwatch clock;
  const Tokenizer& tokenizer = model_->tokenizer();
  LINNET_TRY(check_sampling(options.sampling, logits_.size()));
  if (options.top_logprobs > kMaxTopLogprobs) {
    return fail(ErrorCode::kLimit, options.top_logprobs,
                " top log-probabilities were asked for, and the limit is ", kMaxTopLogprobs);
  }
  LINNET_TRY(stream_.start(options.stops, options.starts_text && tokenizer.strips_leading_space()));
  GenerateResult result;
  LINNET_ASSIGN(result.cached_tokens, evaluator_.assign(prompt, options.max_tokens > 0));

  const auto run = [&]() -> Result<FinishReason> {
    if (options.max_tokens == 0) {
      return evaluator_.advance(0, nullptr, cancelled) ? FinishReason::kLength : FinishReason::kCancelled;
    }
    for (;; ++result.decode_steps) {
      LINNET_ASSIGN(std::optional<Chunk> chunk, step(options, result.generated_tokens, cancelled));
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
      if (result.generated_tokens == options.max_tokens || evaluator_.sequence().size() == context())
        return FinishReason::kLength;
      evaluator_.append(chunk->token);
    }
  };
  const Result<FinishReason> reason = run();
  if (!reason.ok()) {
    reset();  // The cache may hold NaN.
    return reason.error();
  }
  result.finish_reason = *reason;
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
  LINNET_TRY(evaluator_.assign(tokens, rows));
  if (!evaluator_.advance(rows, out, cancelled))
    return fail(ErrorCode::kCancelled, "cancelled while evaluating");
  std::array<float, 64> maxima;
  if (model_->engine().kernels().bucket_maxima(out, rows * logits_.size(), maxima.size(), maxima.data()))
    return {};
  reset();
  return not_finite_error();
}

}  // namespace linnet
