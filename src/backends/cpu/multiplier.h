#pragma once

#include "backends/cpu/workspace.h"

namespace linnet {

// Holds an operation's input in the form that its matrices want, and multiplies pieces of them by it.
class Multiplier {
 public:
  Multiplier(const CpuContext& context, Scratch& scratch);

  // Transforms, and if need be quantises, some rows of the batch for these matrices.
  void prepare(const Batch& batch, Rows rows, const Input& input, std::span<const TensorId> matrices);

  struct Target {
    float* out;  // Where the first token's value for the first unit goes.
    size_t stride;
    bool accumulate = false;
  };
  // Units [first_unit, first_unit + units) times every prepared row. Threads may call this at once.
  void multiply(TensorId matrix, size_t first_unit, size_t units, const Target& target, size_t thread) const {
    multiply(matrix, first_unit, units, {0, rows_}, target, thread);
  }
  // The same for some of the prepared rows.
  void multiply(TensorId matrix, size_t first_unit, size_t units, Rows rows, const Target& target,
                size_t thread) const;

  // How many of a matrix's units make one chunk of work.
  size_t units_per_chunk(TensorId matrix) const;

 private:
  enum class Form { kFloats, kInt8, kGrouped };
  Form form_for(TensorId matrix) const;
  // The spare line keeps the rows of a wide input from sharing cache sets.
  size_t float_stride() const { return columns_ + kCacheLine / sizeof(float); }

  size_t widest_input(Form form) const;

  const CpuContext& context_;
  size_t columns_, rows_ = 0;
  float* floats_;
  uint8_t *int8_, *grouped_;
  Slices<uint8_t> scratch_;
};

}  // namespace linnet
