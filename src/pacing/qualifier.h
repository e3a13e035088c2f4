#pragma once

#include <functional>
#include <memory>

#include "pacing/tuner.h"

namespace linnet {

// A session with some layers of one phase on an accelerator. Its rig runs them there for a candidate that
// says so, and otherwise on the CPU. An error rejects it, unless that is kCancelled or kBusy.
class Stand {
 public:
  virtual ~Stand() = default;

  // Correctness, then cancelling, then reuse. Returns the KL divergence from the CPU.
  virtual Result<double> check() = 0;
  virtual Rig& rig() = 0;
  // After the timed trials: that nothing fell back, and that memory has not grown.
  virtual Status check_again() = 0;
};

struct QualifyingPlan {
  std::vector<Share> accelerators;  // Each with all the model's layers.
  Schedule schedule;                // With its batch.
  Goal goal;
  double deadline;
  std::function<double()> now;
  std::function<Result<std::unique_ptr<Stand>>(Phase, const Share&)> set_up;
};

// Tries a quarter, a half, three quarters and all of the layers, for each accelerator and phase.
Result<std::vector<Qualification>> qualify(const QualifyingPlan& plan);

}  // namespace linnet
