#pragma once

#include <algorithm>

#include "base/progress.h"
#include "compiler/import/source.h"
#include "compiler/planning/shelf.h"
#include "engine/engine.h"

namespace linnet {

// One measure of progress over all the stages of a compile, so that the time left means something.
class Meter {
 public:
  // Costs are in any one unit.
  Meter(ProgressCallback callback, uint64_t total_cost)
      : callback_(std::move(callback)), total_(total_cost) {}

  void begin_stage(uint64_t cost) { done_ = stage_start_ += std::exchange(stage_cost_, cost); }
  void reach(size_t step, size_t steps) { done_ = stage_start_ + stage_cost_ * step / steps; }
  // Call it often, on the compiling thread. Fails once the compile is cancelled.
  Status proceed() const { return report(callback_, {"compiling", std::min(done_, total_), total_}); }

 private:
  ProgressCallback callback_;
  uint64_t total_, stage_start_ = 0, stage_cost_ = 0, done_ = 0;
};

// What every step of a compile works with.
struct Workshop {
  const Source& source;
  Engine& engine;
  Meter& meter;
  Shelf& shelf;
};

}  // namespace linnet
