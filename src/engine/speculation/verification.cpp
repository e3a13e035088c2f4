#include "engine/speculation/verification.h"

#include <algorithm>

#include "base/mix.h"

namespace linnet {
namespace {

// In [0, 1). A draw's noise for token t has the same key plus t, so these are apart from it.
double uniform_for(const SamplingOptions& sampling, size_t position, uint64_t purpose) {
  return 0x1p-53 *
         static_cast<double>(mix_bits(mix_bits(mix_bits(sampling.seed) + position) - 1 - purpose) >> 11);
}

float odds_of(const Guess& guess, Token token) {
  const auto found = std::ranges::lower_bound(guess.odds, token, {}, &TokenValue::token);
  return found != guess.odds.end() && found->token == token ? found->value : 0;
}

}  // namespace

Token verify_guess(const Candidates& candidates, const Guess& guess, const SamplingOptions& sampling,
                   size_t position) {
  if (guess.odds.empty()) return candidates.draw(sampling, position);
  const std::span<TokenValue> chances = candidates.into_probabilities(sampling.temperature);
  const auto own = std::ranges::find(chances, guess.token, &TokenValue::token);
  if (own != chances.end() && uniform_for(sampling, position, 0) * odds_of(guess, guess.token) < own->value)
    return guess.token;

  // Only rounding can leave no residual, and then the likeliest will do.
  Token chosen = std::ranges::max(chances, {}, &TokenValue::value).token;
  double residual = 0;
  for (TokenValue& one : chances)
    residual += one.value = std::max(0.0f, one.value - odds_of(guess, one.token));
  residual *= uniform_for(sampling, position, 1);
  for (const auto [token, share] : chances) {
    if (share == 0) continue;
    chosen = token;
    residual -= share;
    if (residual < 0) break;
  }
  return chosen;
}

}  // namespace linnet
