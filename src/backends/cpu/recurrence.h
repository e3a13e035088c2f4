#pragma once

#include "backends/cpu/workspace.h"

namespace linnet {

// The operations that carry a state from token to token. They take every row of a batch, and update the
// cache's state in place. `index` is the operation's place in the plan.
class RecurrenceRunner {
 public:
  RecurrenceRunner(const CpuContext& context, Scratch& scratch);

  void run(const ConvolutionOp& op, size_t index, const Batch& batch) const;
  void run(const DeltaOp& op, size_t index, const Batch& batch) const;

 private:
  // Zero at the start of a sequence.
  float* state_of(size_t index, const Batch& batch) const;
  void run_head(const DeltaOp& op, const Batch& batch, size_t head, Rows rows, float* state,
                size_t thread) const;

  const CpuContext& context_;
  std::vector<size_t> state_offsets_;  // For each operation, and then the end.
  Slices<float> unit_vectors_;         // For each thread, the queries and keys of some tokens.
};

}  // namespace linnet
