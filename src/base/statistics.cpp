#include "base/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace linnet {

double mean(std::span<const double> values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return values.size() < 2 ? 0 : std::sqrt(squares / (values.size() - 1));
}

double variation(std::span<const double> values) {
  const double centre = mean(values);
  return centre == 0 ? 0 : deviation(values) / centre;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const double place = share * (values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - below);
}

}  // namespace linnet
