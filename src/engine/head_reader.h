#pragma once

#include "engine/evaluator.h"

namespace linnet {

// The screen ranks well enough to find this many of the best tokens among those that it shortlists.
inline constexpr size_t kMaxScreenedTopK = 64;

// Holds the logits of an evaluator's last pass, and finds each row's candidates. Allocates nothing once it is
// made.
class HeadReader {
 public:
  // The evaluator and `banned` must outlive it.
  HeadReader(Evaluator& evaluator, std::span<const Token> banned);

  // Where the next pass is to write. It goes through the screen if that is safe for these options.
  Logits prepare(const SamplingOptions& sampling, bool needs_all_logits);
  // `seen` and `answered` as in Sampler::adjust. An empty mask allows every token. Once for each row.
  Result<Candidates> candidates(size_t row, const SamplingOptions& sampling, std::span<const Token> seen,
                                size_t answered, TokenMask allowed = {});
  // Of `token`, and of the likeliest in `top`. The pass must have needed all logits.
  Result<float> log_probability(size_t row, Token token, std::span<TokenValue>& top);

 private:
  std::span<float> logits(size_t row) { return {&logits_[row * adjusted_.size()], adjusted_.size()}; }

  Evaluator& evaluator_;
  Sampler sampler_;
  size_t shortlist_size_;  // 0 if the screen is not to be used.
  std::vector<float> adjusted_, logits_;
  bool screened_ = false;
};

}  // namespace linnet
