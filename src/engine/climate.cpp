#include "engine/climate.h"

namespace linnet {
namespace {

constexpr double kSecondsBetweenReadings = 0.5;

}  // namespace

Climate::Climate(const Path& root, Listener listener) : listener_(std::move(listener)), zones_(root) {}

void Climate::configure(const GovernorSettings& settings, bool watches_rate) {
  const std::scoped_lock lock(mutex_);
  governor_.configure(settings);
  watches_rate_ = watches_rate;
}

void Climate::report(const HeatReading& reading) {
  {
    const std::scoped_lock lock(mutex_);
    reported_ = reading;
  }
  restraint();
}

void Climate::observe_pass(uint64_t kind, double seconds) {
  const std::scoped_lock lock(mutex_);
  if (watches_rate_) rate_.observe(clock_.seconds(), kind, seconds);
}

HeatReading Climate::read(double now, double most_age) {
  if (!sensed_at_ || now - *sensed_at_ >= most_age) {
    sensed_ = zones_.read().with(android_.read(now));
    sensed_at_ = now;
  }
  const HeatReading known = sensed_.with(reported_);
  // Another program can slow the work too, so the rate alone never cuts an answer short.
  return watches_rate_ && !known.headroom && rate_.is_falling(now) ? known.with({Heat::kFair}) : known;
}

HeatReading Climate::reading() {
  const std::scoped_lock lock(mutex_);
  return read(clock_.seconds(), 0);
}

Restraint Climate::restraint() {
  std::unique_lock lock(mutex_);
  const double now = clock_.seconds();
  const Restraint restraint = governor_.update(now, read(now, kSecondsBetweenReadings));
  Heat heard = std::exchange(heat_, restraint.heat);
  lock.unlock();
  while (listener_ && heard != restraint.heat) {
    const auto next = static_cast<Heat>(static_cast<int>(heard) + (heard < restraint.heat ? 1 : -1));
    listener_(std::exchange(heard, next), next);
  }
  return restraint;
}

}  // namespace linnet
