#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "kernels/kernels.h"
#include "text/token.h"

namespace linnet {

struct TokenValue {
  Token token;
  float value;
};

Error not_finite_error();

// Finds the largest of a vocabulary's logits without sorting it, and without allocating.
// Each result is valid until the next call.
class Ranking {
 public:
  Ranking(const Kernels& kernels, size_t vocabulary);

  // Fails if a logit is NaN or +infinity.
  Result<float> largest(std::span<const float> logits);
  // The tokens whose logits are finite and at least `threshold`, by id.
  std::span<const Token> at_least(std::span<const float> logits, float threshold);
  // The best `count` tokens and about a third as many more, by id. Fails as largest() does.
  Result<std::span<const Token>> shortlist(std::span<const float> logits, size_t count);
  // The best `count` of `tokens`, best first. A tie goes to the lower id.
  std::span<TokenValue> best(std::span<const float> logits, std::span<const Token> tokens, size_t count);
  // Those of `tokens` whose logits are finite, in the same order.
  std::span<TokenValue> with_logits(std::span<const float> logits, std::span<const Token> tokens);

 private:
  Result<float> lower_bound(std::span<const float> logits, size_t rank);

  const Kernels& kernels_;
  std::vector<float> maxima_;
  std::vector<Token> tokens_;
  std::vector<TokenValue> ranked_;
};

}  // namespace linnet
