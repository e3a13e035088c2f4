#pragma once

#include <span>
#include <vector>

namespace linnet {

// Each gives 0 if there are too few values.
double mean(std::span<const double> values);
// Of a sample.
double deviation(std::span<const double> values);
// The deviation as a share of the mean.
double variation(std::span<const double> values);
// From 0 to 1, between the two nearest values.
double quantile(std::vector<double> values, double share);
inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

}  // namespace linnet
