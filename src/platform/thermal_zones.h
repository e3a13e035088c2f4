#pragma once

#include <vector>

#include "platform/file.h"
#include "platform/heat.h"

namespace linnet {

// Linux's sensors on the CPU and the case. `root` stands for "/".
class ThermalZones {
 public:
  explicit ThermalZones(const Path& root);

  size_t size() const { return zones_.size(); }
  // Allocates nothing. Only zones with a trip point give headroom.
  HeatReading read() const;

 private:
  struct Limits {
    double serious, critical;  // In degrees.
  };
  struct Zone {
    Path temperature;
    std::optional<Limits> limits;
  };

  static std::optional<Limits> read_limits(const Path& zone);

  std::vector<Zone> zones_;
};

}  // namespace linnet
