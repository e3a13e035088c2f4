#pragma once

#include <vector>

#include "platform/file.h"

namespace linnet {

// Adds up the energy that the CPU packages take, by RAPL, or else that the whole device draws from its
// battery. `root` stands for "/".
class EnergyMeter {
 public:
  explicit EnergyMeter(const Path& root);

  // "rapl", "battery" or "unavailable".
  std::string_view source() const;
  // Joules since the first reading; nothing once one has failed, or the battery has not been discharging. A
  // battery gives only its power, so read it about every second. `now` is in seconds.
  std::optional<double> read(double now);

 private:
  struct Counter {
    Path file;
    int64_t range, last;  // In microjoules.
  };

  std::optional<double> battery_watts() const;

  std::vector<Counter> counters_;
  Path battery_;
  bool works_ = true;
  double joules_ = 0, watts_ = 0;
  std::optional<double> read_at_;
};

bool has_battery(const Path& root);

}  // namespace linnet
