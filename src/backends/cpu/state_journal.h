#pragma once

#include "backends/cpu/workspace.h"

namespace linnet {

// What a trial's recurrent operations started from: their state, and their inputs. Running them again on
// fewer rows then undoes the rest, with no pass over the weights. `index` is an operation's place in the
// plan.
class StateJournal {
 public:
  StateJournal(const CpuContext& context, Scratch& scratch);

  // Before the operation runs. It ignores one that has no state.
  void record(size_t index, const Batch& trial) const;
  // Puts back its state, and its inputs for the rows of `kept`. False if it has no state.
  bool restore(size_t index, const Batch& kept) const;

 private:
  struct Input {
    BufferId buffer;
    float* rows;
  };
  struct Entry {
    size_t offset = 0, floats = 0;  // Within the cache's state.
    float* state = nullptr;
    std::vector<Input> inputs;
  };

  void copy_state(const float* from, size_t floats, float* to) const;

  const CpuContext& context_;
  std::vector<Entry> entries_;  // For each operation.
};

}  // namespace linnet
