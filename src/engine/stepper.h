#pragma once

#include "engine/head_reader.h"
#include "engine/speculation/speculator.h"

namespace linnet {

// The drafters that an evaluator's options ask for.
Result<Drafters> make_drafters(const Evaluator& evaluator);

// Chooses an answer's tokens one at a time. While guesses turn out right they come from one pass, and the
// caller sees no difference. Allocates nothing once it is made.
class Stepper {
 public:
  struct Request {
    const SamplingOptions& sampling;
    size_t generated, most;               // Tokens of the answer so far, and its limit.
    std::span<TokenValue>* top_logprobs;  // Null if log-probabilities are not wanted. It may be shortened.
    Matcher* matcher;                     // Null if there is no grammar. The caller gives it each token.
    const std::atomic<bool>& cancelled;
    std::optional<Token> wanted;  // It is chosen if the grammar allows it.
  };
  struct Choice {
    Token token = -1;  // Stays so if the answer must end here, to match its grammar.
    float logprob = 0;
  };
  struct Counts {
    size_t passes = 0;  // After the prompt's.
    size_t drafted = 0, accepted = 0;
    size_t forced = 0, steered = 0;  // By the grammar: with no pass, and to close in time.
  };

  // The evaluator must outlive it.
  Stepper(Evaluator& evaluator, Drafters drafters);

  // The token after the sequence, which the caller appends before asking again. Nothing if cancelled.
  Result<std::optional<Choice>> next(const Request& request);
  // Ends an answer, and must come before any other use of the evaluator.
  Counts finish();

 private:
  // The position that keys a draw. Unlike the sequence's length, it never repeats.
  size_t position() const;
  // Penalties count as much of the answer as is still held.
  size_t answered(const Request& request) const;
  static Result<std::optional<Token>> forced_token(const Request& request);
  // `token`, unless the grammar could then not close within the limit.
  Result<Token> steer(const Request& request, Token token);
  Result<Token> draw(const Request& request, size_t row);
  bool open_pass(const Request& request);
  void close_pass();

  Evaluator& evaluator_;
  HeadReader head_;
  Speculator speculator_;
  Counts counts_;
  // Of the open pass.
  SamplingOptions sampling_;
  std::span<const Guess> guesses_;
  size_t rows_ = 0, rows_read_ = 0;
  std::optional<double> trial_seconds_;  // Absent if it was no trial, but read a prompt or was shared.
};

}  // namespace linnet
