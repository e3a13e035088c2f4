#include "pacing/governor.h"

namespace linnet {
namespace {

constexpr std::array kHeadroomOfSteps = {0.85, 0.95, 1.0};
// A step is left only this far below where it was entered.
constexpr double kHysteresis = 0.03;

Heat heat_of(const HeatReading& reading, double margin) {
  const auto passed = std::ranges::count_if(kHeadroomOfSteps, [&](double edge) {
    return reading.headroom && *reading.headroom + margin >= edge - 1e-6;
  });
  return std::max(reading.heat, static_cast<Heat>(passed));
}

}  // namespace

Restraint Governor::update(double now, const HeatReading& reading) {
  heat_ = std::max(heat_, heat_of(reading, 0));
  const Heat floor = heat_of(reading, kHysteresis);
  while (heat_ > floor && now - justified_at_ >= settings_.recovery_seconds) {
    heat_ = static_cast<Heat>(static_cast<int>(heat_) - 1);
    justified_at_ += settings_.recovery_seconds;
  }
  if (heat_ <= floor) justified_at_ = now;

  Restraint restraint = {heat_};
  if (settings_.mode == GovernorSettings::kOff) return restraint;
  if (heat_ > Heat::kNominal) restraint.step = settings_.steps[static_cast<size_t>(heat_) - 1];
  if (settings_.mode == GovernorSettings::kSmooth && reading.headroom) {
    restraint.duty = smooth_.duty(now, *reading.headroom, settings_.smooth_headroom);
    // The ladder stays as a last resort, and for a device whose status is worse than its headroom.
    if (heat_ == Heat::kFair) restraint.step = {};
  }
  return restraint;
}

}  // namespace linnet
