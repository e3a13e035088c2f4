#pragma once

#include "engine/engine.h"

namespace linnet {

// A symmetric float matrix whose size is a multiple of 64, of which only the lower triangle counts.
//
// This is built on the kernels rather than on LAPACK, whose results change with its thread count: a compiled
// model must not.
class SymmetricMatrix {
 public:
  SymmetricMatrix(size_t size, Engine& engine) : size_(size), engine_(engine), values_(size * size) {}

  float& at(size_t row, size_t column) { return values_[row * size_ + column]; }

  // Adds factor * v * transpose(v) for `count` vectors that are `stride` floats apart. The vectors are first
  // rounded to 8 bits, which is far finer than statistics of a text can be, and five times as fast.
  static constexpr size_t kVectorsAtOnce = 512;
  void add_outer_products(const float* vectors, size_t stride, size_t count, float factor);

  // Replaces the lower triangle by L, where the matrix is L * transpose(L). False unless it is positive
  // definite.
  bool factorise();

 private:
  // The rows and columns from `first` on += rows_ . panels_, where each has an entry for each of those.
  void add_product(Kernels::Matmul matmul, size_t row_stride, size_t depth, size_t first);

  const size_t size_;
  Engine& engine_;
  std::vector<float> values_;
  std::vector<uint8_t> panels_, rows_;
};

}  // namespace linnet
