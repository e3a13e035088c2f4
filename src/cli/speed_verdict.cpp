#include "cli/speed_verdict.h"

#include <array>
#include <cmath>

namespace linnet::cli {
namespace {

constexpr double kLeastGain = 1.03;
constexpr uint64_t kIncidentalPaging = uint64_t{16} << 20;

// The 97.5th percentile of Student's t. Past the table, Fisher's expansion is within 0.1%.
double student_t(size_t freedom) {
  constexpr std::array kFew = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};
  if (freedom <= kFew.size()) return kFew[freedom - 1];
  const double inverse = 1 / static_cast<double>(freedom);
  return 1.95996 + inverse * (2.37227 + inverse * (2.8225 + inverse * 2.5558));
}

}  // namespace

SpeedRatio summarise_ratios(std::span<const double> ratios) {
  const auto count = static_cast<double>(ratios.size());
  double mean = 0, squares = 0;
  for (const double ratio : ratios) mean += std::log(ratio) / count;
  if (ratios.size() < 2) return {std::exp(mean)};
  for (const double ratio : ratios) squares += std::pow(std::log(ratio) - mean, 2);
  const double margin = student_t(ratios.size() - 1) * std::sqrt(squares / (count - 1) / count);
  return {std::exp(mean), {{std::exp(mean - margin), std::exp(mean + margin)}}};
}

Verdict judge_speed(const SpeedRatio& ratio, bool same_output, uint64_t paged_bytes) {
  if (!same_output) return {"fail", "the outputs differ"};
  if (!ratio.interval) return {"inconclusive", "there is only one pair"};
  if (ratio.interval->high < kLeastGain) return {"fail", "it is less than 1.03 times as fast"};
  if (paged_bytes > kIncidentalPaging)
    return {"inconclusive", "memory was swapped, or weights were read from storage"};
  if (ratio.interval->low < kLeastGain)
    return {"inconclusive", "the interval holds 1.03; more pairs would narrow it"};
  return {"pass", "it is at least 1.03 times as fast"};
}

}  // namespace linnet::cli
