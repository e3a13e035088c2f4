#pragma once

// Whether one way of running is faster than another, from pairs of timings.

#include <cstdint>
#include <optional>
#include <span>

namespace linnet::cli {

struct SpeedRatio {
  struct Interval {
    double low, high;
  };

  double mean;                       // Geometric.
  std::optional<Interval> interval;  // Student's, at 95%. It needs two pairs.
};
// There must be at least one.
SpeedRatio summarise_ratios(std::span<const double> ratios);

struct Verdict {
  const char *name, *reason;  // "pass", "fail" or "inconclusive".
};
// `paged_bytes` is the most that any run swapped or read from storage.
Verdict judge_speed(const SpeedRatio& ratio, bool same_output, uint64_t paged_bytes);

}  // namespace linnet::cli
