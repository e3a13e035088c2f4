#include "engine/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace linnet {
namespace {

size_t buckets_for(size_t rank, size_t vocabulary) {
  return round_up(std::min(2 * rank + 64, vocabulary), 64);
}

}  // namespace

Error not_finite_error() {
  return fail(ErrorCode::kNumerical, "the model produced a logit that is NaN or infinite");
}

Ranking::Ranking(const Kernels& kernels, size_t vocabulary)
    : kernels_(kernels),
      maxima_(buckets_for(vocabulary, vocabulary)),
      tokens_(vocabulary),
      ranked_(vocabulary) {}

// The rank-th largest of the buckets' maxima cannot be above the rank-th largest logit.
Result<float> Ranking::lower_bound(std::span<const float> logits, size_t rank) {
  rank = std::clamp<size_t>(rank, 1, logits.size());
  const std::span maxima(maxima_.data(), buckets_for(rank, logits.size()));
  if (!kernels_.bucket_maxima(logits.data(), logits.size(), maxima.size(), maxima.data())) {
    return not_finite_error();
  }
  std::ranges::nth_element(maxima, maxima.begin() + (rank - 1), std::greater());
  return maxima[rank - 1];
}

Result<float> Ranking::largest(std::span<const float> logits) {
  return lower_bound(logits, 1);
}

std::span<const Token> Ranking::at_least(std::span<const float> logits, float threshold) {
  threshold = std::max(threshold, std::numeric_limits<float>::lowest());
  return {tokens_.data(), kernels_.select_at_least(logits.data(), logits.size(), threshold, tokens_.data())};
}

Result<std::span<const Token>> Ranking::shortlist(std::span<const float> logits, size_t count) {
  LINNET_ASSIGN(const float threshold, lower_bound(logits, count));
  return at_least(logits, threshold);
}

std::span<TokenValue> Ranking::with_logits(std::span<const float> logits, std::span<const Token> tokens) {
  size_t finite = 0;
  for (const Token token : tokens) {
    if (std::isfinite(logits[token])) ranked_[finite++] = {token, logits[token]};
  }
  return {ranked_.data(), finite};
}

std::span<TokenValue> Ranking::best(std::span<const float> logits, std::span<const Token> tokens,
                                    size_t count) {
  const std::span ranked = with_logits(logits, tokens);
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + count, [](TokenValue a, TokenValue b) {
    return a.value > b.value || (a.value == b.value && a.token < b.token);
  });
  return ranked.first(count);
}

}  // namespace linnet
