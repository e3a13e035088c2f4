#include "compiler/quantise/symmetric.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "base/bytes.h"

namespace linnet {

void SymmetricMatrix::add_product(Kernels::Matmul matmul, size_t row_stride, size_t depth, size_t first) {
  constexpr size_t kRowsPerChunk = 96;
  engine_.pool().run(divide_up(size_ - first, kRowsPerChunk), [&](size_t chunk, size_t) {
    alignas(kCacheLine) uint8_t scratch[matmul_scratch_bytes(kVectorsAtOnce)];
    const size_t row = chunk * kRowsPerChunk, rows = std::min(kRowsPerChunk, size_ - first - row);
    matmul({panels_.data(), (row + rows) / kPanelRows, depth, &rows_[row * row_stride], row_stride, rows,
            &at(first + row, first), size_, true, scratch});
  });
}

void SymmetricMatrix::add_outer_products(const float* vectors, size_t stride, size_t count, float factor) {
  constexpr Coding kBytes = coding_of(WeightType::kQ8);
  const size_t depth = round_up(count, kBlockColumns), row_stride = Int8Row::bytes(depth);
  panels_.resize(kBytes.matrix_bytes(size_, depth));
  rows_.resize(size_ * row_stride);
  engine_.pool().run(size_ / kPanelRows, [&](size_t panel, size_t) {
    float elements[kPanelRows][kVectorsAtOnce] = {};
    for (size_t k = 0; k < count; ++k) {
      for (size_t lane = 0; lane < kPanelRows; ++lane)
        elements[lane][k] = vectors[k * stride + panel * kPanelRows + lane];
    }
    // Both operands get the same codes, so the sum stays positive semi-definite.
    uint8_t* unit = &panels_[panel * kBytes.unit_bytes(depth)];
    for (size_t lane = 0; lane < kPanelRows; ++lane) {
      uint8_t* row = &rows_[(panel * kPanelRows + lane) * row_stride];
      engine_.kernels().quantize(elements[lane], depth, row);
      store(unit + sizeof(float) * lane, factor * load<float>(row + Int8Row::kScale));
      for (size_t quad = 0; quad < depth / 4; ++quad) {
        store(unit + kBytes.scale_bytes() + quad * kQuadBytes + 4 * lane,
              load<uint32_t>(row + Int8Row::kCodes + 4 * quad) ^ 0x80808080);
      }
    }
  });
  add_product(engine_.kernels().matmul_int8[static_cast<size_t>(WeightType::kQ8)], row_stride, depth, 0);
}

// A strip of columns at a time: solve the strip, then take its share away from all that is right of it.
bool SymmetricMatrix::factorise() {
  constexpr size_t kStrip = kBlockColumns, kStripBytes = kStrip * sizeof(float);
  panels_.resize(size_ * kStripBytes);
  rows_.resize(size_ * kStripBytes);
  for (size_t first = 0; first < size_; first += kStrip) {
    const size_t end = first + kStrip;
    for (size_t row = first; row < end; ++row) {
      for (size_t column = first; column <= row; ++column) {
        double rest = at(row, column);
        for (size_t k = first; k < column; ++k) rest -= double{at(row, k)} * at(column, k);
        if (column == row && !(rest > 0)) return false;
        at(row, column) = static_cast<float>(column == row ? std::sqrt(rest) : rest / at(column, column));
      }
    }
    engine_.pool().run((size_ - end) / kPanelRows, [&](size_t panel, size_t) {
      const size_t top = end + panel * kPanelRows;
      float solved[kStrip][kPanelRows];
      for (size_t column = 0; column < kStrip; ++column) {
        float rest[kPanelRows];
        for (size_t i = 0; i < kPanelRows; ++i) rest[i] = at(top + i, first + column);
        for (size_t k = 0; k < column; ++k) {
          const float known = at(first + column, first + k);
          for (size_t i = 0; i < kPanelRows; ++i) rest[i] -= solved[k][i] * known;
        }
        const float inverse = 1 / at(first + column, first + column);
        for (size_t i = 0; i < kPanelRows; ++i)
          at(top + i, first + column) = solved[column][i] = rest[i] * inverse;
      }
      std::memcpy(&panels_[panel * sizeof solved], solved, sizeof solved);
      for (size_t i = 0; i < kPanelRows; ++i) {
        engine_.kernels().scale(&at(top + i, first), -1, kStrip,
                                reinterpret_cast<float*>(&rows_[(panel * kPanelRows + i) * kStripBytes]));
      }
    });
    add_product(engine_.kernels().matmul_float[static_cast<size_t>(WeightType::kF32)], kStripBytes, kStrip,
                end);
  }
  return true;
}

}  // namespace linnet
