#pragma once

#include "backends/cpu/low_rank.h"
#include "backends/cpu/multiplier.h"

namespace linnet {

// The operations that multiply a layer's matrices.
class LinearRunner {
 public:
  LinearRunner(const CpuContext& context, Scratch& scratch, Multiplier& multiplier);

  void run(const LinearOp& op, const Batch& batch, Rows rows);
  void run(const GatedOp& op, const Batch& batch, Rows rows);

 private:
  void prepare(const Batch& batch, Rows rows, const Input& input, std::span<const TensorId> matrices);
  // `place` is the projection's among the prepared matrices.
  void project(const Projection& projection, size_t place, size_t first_panel, size_t panels, size_t tokens,
               const Multiplier::Target& target, size_t thread) const;

  const CpuContext& context_;
  Multiplier& multiplier_;
  LowRankRunner low_rank_;
  Slices<float> gate_and_up_;  // For each thread, one chunk's results.
};

}  // namespace linnet
