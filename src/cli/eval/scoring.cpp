#include "cli/eval/scoring.h"

#include <algorithm>
#include <cmath>

// Exponentials are floats, for speed. Their errors are independent and the sums are doubles, so a position's
// figures are good to about 1e-7.

namespace linnet::cli {
namespace {

size_t likeliest(std::span<const float> logits) {
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace

Score& Score::operator+=(const Score& other) {
  positions += other.positions;
  predictions += other.predictions;
  loss += other.loss;
  reference_loss += other.reference_loss;
  divergence += other.divergence;
  agreements += other.agreements;
  return *this;
}

Score score_position(std::span<const float> logits, std::span<const float> reference,
                     std::optional<linnet_token> next) {
  Score score = {.positions = 1, .predictions = next.has_value()};
  const size_t best = likeliest(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - logits[best]);
  const double log_total = logits[best] + std::log(total);
  if (next) score.loss = log_total - logits[*next];
  if (reference.empty()) return score;

  // With p the reference's softmax, KL = sum(p * (reference - logits)) - reference_log_total + log_total.
  const size_t reference_best = likeliest(reference);
  double reference_total = 0, weighted_gap = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const double weight = std::exp(reference[i] - reference[reference_best]);
    reference_total += weight;
    weighted_gap += weight * (double{reference[i]} - logits[i]);
  }
  const double reference_log_total = reference[reference_best] + std::log(reference_total);
  if (next) score.reference_loss = reference_log_total - reference[*next];
  score.divergence = std::max(weighted_gap / reference_total + (log_total - reference_log_total), 0.0);
  score.agreements = best == reference_best;
  return score;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - std::floor(place));
}

}  // namespace linnet::cli
