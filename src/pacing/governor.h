#pragma once

#include <array>
#include <cstdint>

#include "pacing/smooth_pace.h"
#include "platform/heat.h"

namespace linnet {

// One rung of the ladder, as linnet_heat_step describes it.
struct HeatStep {
  bool sheds = false, suspends = false;
  uint32_t pause_ms = 0, batch = 0, max_tokens = 0;
};

struct GovernorSettings {
  enum Mode { kLadder, kSmooth, kOff };  // The values are those of the C API.

  Mode mode = kLadder;
  // For fair, serious and critical.
  std::array<HeatStep, 3> steps = {
      {{true, false, 15}, {true, false, 50, 32, 128}, {true, true, 50, 32, 128}}};
  double recovery_seconds = 10;
  double smooth_headroom = 0.83;  // Just short of where throttling begins.
};

// What is asked of the work at present.
struct Restraint {
  Heat heat = Heat::kNominal;
  HeatStep step;
  double duty = 1;  // The share of the time that it may run.
};

// Turns readings into restraint. It has no clock and no sensor of its own.
class Governor {
 public:
  void configure(const GovernorSettings& settings) { settings_ = settings; }
  // `now` is in seconds, and never goes back.
  Restraint update(double now, const HeatReading& reading);

 private:
  GovernorSettings settings_;
  Heat heat_ = Heat::kNominal;
  double justified_at_ = 0;  // When heat_ was last called for, or last fell.
  SmoothPace smooth_;
};

}  // namespace linnet
