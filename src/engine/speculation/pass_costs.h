#pragma once

#include <array>

#include "engine/fit.h"

namespace linnet {

// What a pass costs by its rows, in passes of one row, as learnt from timings. A slow pass may mean that its
// size is dear or that the machine has slowed, so a Kalman filter shares each surprise between the two.
class PassCosts {
 public:
  PassCosts();

  double of(size_t rows) const { return costs_[rows - 1]; }
  // Two standard deviations more. Only passes of different sizes can narrow it.
  double at_most(size_t rows) const;
  // The cost of work that took so long, cut to what is believable beside `expected`: the thread may have been
  // held up.
  double cost_of(double seconds, double expected) const;
  void observe(size_t rows, double seconds);

 private:
  static constexpr size_t kSizes = kMaxGuesses + 1;
  using Vector = std::array<double, kSizes>;

  void age();
  void refresh();

  // Logarithms: of the seconds for one row, and then of the cost of each larger size.
  Vector mean_{};
  std::array<Vector, kSizes> covariance_{};
  Vector costs_{};
  bool is_timed_ = false;
};

}  // namespace linnet
