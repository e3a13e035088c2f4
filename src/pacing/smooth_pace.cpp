#include "pacing/smooth_pace.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// For a case that warms over a few minutes, and a headroom that comes every 10 seconds.
constexpr double kGain = 4, kIntegralSeconds = 80, kFilterSeconds = 20;
constexpr double kLeastDuty = 0.05, kIdleSeconds = 60;
constexpr double kMetronomeSeconds = 15;

}  // namespace

// A proportional-integral controller that works on changes, so a quick rise slows the work before the target
// is reached.
double SmoothPace::duty(double now, double headroom, double target) {
  const double seconds = now - updated_at_.value_or(now);
  if (!updated_at_ || seconds > kIdleSeconds) {
    headroom_ = headroom;
    log_duty_ = kGain * (target - 0.15 - headroom);
  } else {
    const double rise = (headroom - headroom_) * -std::expm1(-seconds / kFilterSeconds);
    headroom_ += rise;
    log_duty_ -= kGain * (rise + (headroom_ - target) * seconds / kIntegralSeconds);
  }
  updated_at_ = now;
  log_duty_ = std::clamp(log_duty_, std::log(kLeastDuty), 0.0);
  return std::exp(log_duty_);
}

double Metronome::pause(double busy, double duty) {
  mean_busy_ +=
      (busy - mean_busy_) * std::max(1 / ++tokens_, std::min(1.0, mean_busy_ / duty / kMetronomeSeconds));
  if (duty >= 1) return owed_ = 0;
  // A slow token is made up for by the next few.
  owed_ = std::max(owed_ + mean_busy_ / duty - busy, -8 * mean_busy_);
  const double pause = std::max(owed_, 0.0);
  owed_ -= pause;
  return pause;
}

}  // namespace linnet
