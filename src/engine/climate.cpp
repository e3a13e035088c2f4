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
    const double now = clock_.seconds();
    heat_ =
        governor_.update(now, read(now, kSecondsBetweenReadings)).heat;  // The last report held until now.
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
    from_zones_ = zones_.read(), from_android_ = android_.read(now);
    sensed_at_ = now;
  }
  // A maker may throttle long before the zones' trip points, so only the system's headroom ends the watch.
  const HeatReading told = from_android_.with(reported_), known = from_zones_.with(told);
  // Another program can slow the work too, so the rate alone never cuts an answer short.
  return watches_rate_ && !told.headroom && rate_.is_falling(now) ? known.with({Heat::kFair}) : known;
}

HeatReading Climate::reading() {
  const std::scoped_lock lock(mutex_);
  return read(clock_.seconds(), 0);
}

Restraint Climate::restraint() {
  std::unique_lock lock(mutex_);
  const double now = clock_.seconds();
  Restraint restraint = governor_.update(now, read(now, kSecondsBetweenReadings));
  restraint.step.suspends |= is_paused_;
  heat_ = restraint.heat;
  if (!listener_ || std::exchange(is_telling_, true)) return restraint;
  while (heard_ != heat_) {
    const auto next = static_cast<Heat>(static_cast<int>(heard_) + (heard_ < heat_ ? 1 : -1));
    const Heat last = std::exchange(heard_, next);
    lock.unlock();
    listener_(last, next);
    lock.lock();
  }
  is_telling_ = false;
  return restraint;
}

}  // namespace linnet
