#include "pacing/rate_watch.h"

#include <algorithm>

namespace linnet {
namespace {

constexpr size_t kPassesForABaseline = 8;
// Phones throttle after a minute or more, and lose 40% or more. What comes sooner or is slighter is noise.
constexpr double kSecondsToWarm = 45, kFallen = 1.33, kRecovered = 1.1;
constexpr double kSmoothingSeconds = 10, kSecondsToCool = 60;

}  // namespace

void RateWatch::observe(double now, uint64_t id, double seconds) {
  if (now - observed_at_ > kSecondsToCool) *this = {};
  observed_at_ = now;
  worked_ += seconds;
  Kind& kind = kinds_[id % kinds_.size()];
  if (kind.id != id) kind = {id};
  if (kind.passes < kPassesForABaseline) {
    // A new kind, such as a longer context, is taken to begin at the present slowdown.
    kind.seconds += (seconds / slowdown_ - kind.seconds) / static_cast<double>(++kind.passes);
    return;
  }
  const double seen = std::clamp(seconds / kind.seconds, slowdown_ / 2, slowdown_ * 2);
  slowdown_ += (seen - slowdown_) * std::min(0.1, seconds / kSmoothingSeconds);
  least_slowdown_ = std::min(least_slowdown_, slowdown_);
  is_falling_ =
      worked_ > kSecondsToWarm && slowdown_ > least_slowdown_ * (is_falling_ ? kRecovered : kFallen);
}

bool RateWatch::is_falling(double now) const {
  return is_falling_ && now - observed_at_ <= kSecondsToCool;
}

}  // namespace linnet
