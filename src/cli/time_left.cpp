#include "cli/time_left.h"

#include <algorithm>

namespace linnet::cli {
namespace {

constexpr double kLongestStretch = 90;  // Long enough to even out the unequal steps of a compile.
constexpr double kShortestStretch = 1;
constexpr double kSecondsBetweenMarks = 0.1;

}  // namespace

void TimeLeft::record(double seconds, uint64_t done) {
  now_ = seconds;
  if (marks_.empty() || done > marks_.back().done) {
    if (marks_.size() > 1 && seconds - marks_[marks_.size() - 2].seconds < kSecondsBetweenMarks)
      marks_.pop_back();
    marks_.push_back({seconds, done});
  }
  const double stretch_start = seconds - std::min(seconds / 2, kLongestStretch);
  while (marks_.size() > 1 && marks_[1].seconds <= stretch_start) marks_.pop_front();
}

std::optional<double> TimeLeft::seconds_until(uint64_t total) const {
  if (marks_.size() < 2 || now_ - marks_.front().seconds < kShortestStretch) return std::nullopt;
  const uint64_t done = marks_.back().done;
  const double rate = static_cast<double>(done - marks_.front().done) / (now_ - marks_.front().seconds);
  return static_cast<double>(total - std::min(done, total)) / rate;
}

}  // namespace linnet::cli
