#pragma once

#include <optional>

namespace linnet {

// Finds the share of the time that work can run and keep the headroom at a target.
class SmoothPace {
 public:
  double duty(double now, double headroom, double target);

 private:
  std::optional<double> updated_at_;
  double headroom_ = 0, log_duty_ = 0;
};

// Spaces tokens evenly at some duty, however unevenly they are computed.
class Metronome {
 public:
  // The seconds to wait after a token that took `busy`.
  double pause(double busy, double duty);

 private:
  double mean_busy_ = 0, tokens_ = 0, owed_ = 0;
};

}  // namespace linnet
