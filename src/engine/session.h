#pragma once

#include <array>

#include "engine/stepper.h"
#include "platform/clock.h"
#include "reply/reader.h"

namespace linnet {

inline constexpr size_t kMaxTopLogprobs = 64;

// One step of an answer, as linnet_chunk describes it.
struct Chunk {
  std::string_view text;
  Token token = -1;
  float logprob = 0;
  std::span<const TokenValue> top_logprobs;
  std::string_view reasoning;
  std::optional<ToolCall> call;
};

class ChunkSink {
 public:
  virtual ~ChunkSink() = default;
  // False cancels.
  virtual bool take(const Chunk& chunk) = 0;
};

struct GenerateOptions {
  SamplingOptions sampling;
  size_t max_tokens = SIZE_MAX;
  std::span<const std::string_view> stops;
  bool ignore_end_tokens = false;
  bool logprobs = false;
  size_t top_logprobs = 0;
  std::shared_ptr<const Grammar> grammar;  // Of the whole answer. May be null.
  const ReplyForm* reply = nullptr;        // Null if the answer continues a text.
  size_t reasoning_tokens = SIZE_MAX;      // The reasoning is closed after so many.
};

enum class FinishReason { kStop, kLength, kCancelled, kToolCalls };

struct GenerateResult {
  FinishReason finish_reason = FinishReason::kLength;
  size_t cached_tokens = 0, generated_tokens = 0, decode_steps = 0;
  size_t prompt_tokens = 0;   // Less those that were dropped before it was evaluated.
  size_t dropped_tokens = 0;  // By the end.
  size_t reasoning_tokens = 0, tool_calls = 0;
  bool reasoning_was_cut = false;
  double prefill_seconds = 0, decode_seconds = 0;
  Stepper::Counts speculation;
  Pacer::Account pacing;
  bool was_capped = false;  // By the governor.
};

// A conversation with a model, for one caller at a time. Allocates nothing once it is made.
class Session {
 public:
  static Result<std::unique_ptr<Session>> create(std::shared_ptr<const Model> model,
                                                 const SessionOptions& options);
  Session(std::shared_ptr<const Model> model, std::unique_ptr<Evaluator> evaluator, Drafters drafters);

  const Model& model() const { return *model_; }
  const Fit& fit() const { return evaluator_->fit(); }
  const Sequence& sequence() const { return evaluator_->sequence(); }

  Pacer& pacer() const { return evaluator_->pacer(); }
  Offloader& offloader() const { return evaluator_->offloader(); }

  // As Sequence::rewind.
  void rewind(size_t count) { evaluator_->rewind(count); }
  void forget_dropped() { evaluator_->forget_dropped(); }
  // These three allocate.
  Result<std::unique_ptr<Session>> fork() const;
  Status save(const Path& path, std::string_view note);
  Result<std::string> restore(const Path& path);

  Result<GenerateResult> generate(const Prompt& prompt, const GenerateOptions& options, ChunkSink& sink,
                                  const std::atomic<bool>& cancelled);
  // [rows][vocabulary], for the last `rows` tokens.
  Status logits(std::span<const Token> tokens, size_t rows, float* out, const std::atomic<bool>& cancelled);

 private:
  // Chooses and hands over up to `most` tokens, counting them in `result`.
  Result<FinishReason> decode(const GenerateOptions& options, Matcher* matcher, size_t most, ChunkSink& sink,
                              const std::atomic<bool>& cancelled, GenerateResult& result);
  // Those that have become whole. False if the sink cancels.
  bool hand_over_calls(ChunkSink& sink);

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Evaluator> evaluator_;
  Stepper stepper_;
  ReplyForm plain_text_;
  ReplyReader reader_;
  Stopwatch clock_;  // Of the call in progress.
  std::array<TokenValue, kMaxTopLogprobs> top_logprobs_{};
};

}  // namespace linnet
