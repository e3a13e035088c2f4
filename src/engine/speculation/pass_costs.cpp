#include "engine/speculation/pass_costs.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// Variances of logarithms: of one timing, and of the machine's speed from one pass to the next.
constexpr double kTimingNoise = 0.1 * 0.1, kSpeedDrift = 0.03 * 0.03;
// Costs return to their priors, so that a size that seemed dear is tried again in time.
constexpr double kCostKeptPerPass = 0.9995;
constexpr double kMostSurprise = 1.5;

// On the low side, or larger passes would never be timed.
double prior_log_cost(size_t guesses) {
  return std::log(1 + 0.15 * static_cast<double>(guesses));
}

// Cost is some unknown power of the rows, with steps of its own from one size to the next.
double prior_covariance(size_t guesses, size_t other) {
  const double a = std::log(1 + static_cast<double>(guesses)), b = std::log(1 + static_cast<double>(other));
  return 0.06 * a * b + 0.04 * std::min(a, b);
}

}  // namespace

PassCosts::PassCosts() {
  for (size_t i = 1; i < kSizes; ++i) {
    mean_[i] = prior_log_cost(i);
    for (size_t j = 1; j < kSizes; ++j) covariance_[i][j] = prior_covariance(i, j);
  }
  covariance_[0][0] = 100;
  refresh();
}

void PassCosts::refresh() {
  costs_[0] = 1;
  for (size_t i = 1; i < kSizes; ++i) costs_[i] = std::max(costs_[i - 1], std::exp(mean_[i]));
}

double PassCosts::at_most(size_t rows) const {
  return rows == 1 ? 1 : of(rows) * std::exp(2 * std::sqrt(covariance_[rows - 1][rows - 1]));
}

double PassCosts::cost_of(double seconds, double expected) const {
  if (!is_timed_) return expected;
  return std::clamp(seconds / std::exp(mean_[0]), expected / kMostSurprise, expected * kMostSurprise);
}

void PassCosts::age() {
  covariance_[0][0] += kSpeedDrift;
  for (size_t i = 1; i < kSizes; ++i) {
    mean_[i] = std::lerp(prior_log_cost(i), mean_[i], kCostKeptPerPass);
    covariance_[0][i] = covariance_[i][0] *= kCostKeptPerPass;
    for (size_t j = 1; j < kSizes; ++j)
      covariance_[i][j] =
          std::lerp(prior_covariance(i, j), covariance_[i][j], kCostKeptPerPass * kCostKeptPerPass);
  }
}

void PassCosts::observe(size_t rows, double seconds) {
  if (!(seconds > 0)) return;
  is_timed_ = true;
  age();
  const auto log_seconds = [&](const Vector& state) { return state[0] + (rows > 1 ? state[rows - 1] : 0); };
  Vector shared;  // Each unknown's covariance with this timing.
  std::ranges::transform(covariance_, shared.begin(), log_seconds);
  const double variance = log_seconds(shared) + kTimingNoise, most = 2.5 * std::sqrt(variance);
  const double surprise = std::clamp(std::log(seconds) - log_seconds(mean_), -most, most);
  for (size_t i = 0; i < kSizes; ++i) {
    mean_[i] += shared[i] * surprise / variance;
    for (size_t j = 0; j < kSizes; ++j) covariance_[i][j] -= shared[i] * shared[j] / variance;
  }
  refresh();
}

}  // namespace linnet
