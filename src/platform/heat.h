#pragma once

#include <algorithm>
#include <optional>

namespace linnet {

// The values are those of the C API.
enum class Heat { kNominal, kFair, kSerious, kCritical };

// What some source knows.
struct HeatReading {
  Heat heat = Heat::kNominal;
  // On Android's scale: 0.85, 0.95 and 1 are where it is fair, serious and critical.
  std::optional<double> headroom;
  std::optional<double> celsius;

  // The worse of each.
  HeatReading with(const HeatReading& other) const {
    return {std::max(heat, other.heat), std::max(headroom, other.headroom), std::max(celsius, other.celsius)};
  }
};

}  // namespace linnet
