#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "pacing/governor.h"
#include "pacing/rate_watch.h"
#include "platform/android_heat.h"
#include "platform/clock.h"
#include "platform/thermal_zones.h"

namespace linnet {

// An engine's sources of heat and its governor. Thread-safe, and allocates nothing once it is made. It has no
// thread: those who work ask it.
class Climate {
 public:
  // Hears each step up or down in turn, on the thread of one who asks, with no lock held.
  using Listener = std::function<void(Heat from, Heat to)>;

  Climate(const Path& root, Listener listener);

  void configure(const GovernorSettings& settings, bool watches_rate);
  // From the host. It stands until the next.
  void report(const HeatReading& reading);
  // While the host has paused it, every restraint suspends.
  void pause(bool is_paused) { is_paused_ = is_paused; }
  bool is_paused() const { return is_paused_; }
  // Of a pass that had the threads to itself, as RateWatch takes it.
  void observe_pass(uint64_t kind, double seconds);

  Restraint restraint();
  // From all the sources, afresh.
  HeatReading reading();
  size_t zone_count() const { return zones_.size(); }

 private:
  HeatReading read(double now, double most_age);

  const Listener listener_;
  const ThermalZones zones_;
  const Stopwatch clock_;
  std::atomic<bool> is_paused_ = false;
  std::mutex mutex_;
  AndroidHeat android_{AndroidHeat::of_this_system()};
  HeatReading reported_, from_zones_, from_android_;
  std::optional<double> sensed_at_;
  RateWatch rate_;
  bool watches_rate_ = false;
  Governor governor_;
  Heat heat_ = Heat::kNominal, heard_ = Heat::kNominal;
  bool is_telling_ = false;  // One thread at a time, so that steps are heard in order.
};

}  // namespace linnet
