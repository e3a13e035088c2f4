#pragma once

#include <array>

#include "backends/cpu/workspace.h"
#include "format/plan_check.h"

namespace linnet {

// Adds an adapter's share to the products of an operation's matrices. Without an adapter it does nothing.
class LowRankRunner {
 public:
  LowRankRunner(const CpuContext& context, Scratch& scratch);

  // Takes some rows of the batch down to the rank of each of these matrices.
  void prepare(const Batch& batch, Rows rows, const Input& input, std::span<const TensorId> matrices);
  // Takes them up to some panels of the matrix at that place in the list. Threads may call this at once.
  void add(size_t place, size_t first_panel, size_t panels, float* out, size_t stride) const;

 private:
  const CpuContext& context_;
  const BoundAdapter* adapter_;
  const size_t rank_, columns_;
  std::array<const AdapterPair*, kMaxProjections> pairs_{};
  size_t rows_ = 0;
  Slices<float> inputs_;   // For each thread: [kProductRows][columns_].
  Slices<float> reduced_;  // For each place: [row][rank_].
};

}  // namespace linnet
