#include "kernels/packing.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "kernels/strips.h"

namespace linnet {
namespace {

// Bits [shift, shift + width) of every code, from byte `offset` of a block.
struct Plane {
  int width, shift;
  size_t offset;

  unsigned mask() const { return (1u << width) - 1; }
};

std::array<Plane, 2> planes_of(const Coding& coding) {
  const int low = coding.low_bits();
  return {Plane{low, 0, 0}, Plane{coding.high_bits(), low, coding.unit_rows() * 8 * low}};
}

}  // namespace

int sub_scale_of(const Coding& coding, const uint8_t* block, size_t row, size_t group) {
  if (coding.sub_scale_bits == 0) return 1;
  const uint8_t* field = block + coding.code_bytes();
  int stored = field[row] >> (4 * group) & 15;
  if (coding.sub_scale_bits == 5) stored |= (load<uint16_t>(field + kPanelRows + 2 * group) >> row & 1) << 4;
  return stored + coding.lowest_sub_scale;
}

void pack_panel_block(const Coding& coding, const uint8_t* codes, const int8_t* sub_scales, uint8_t* block) {
  std::fill_n(block, coding.block_bytes(), 0);
  for (size_t quad = 0; quad < kBlockQuads; ++quad) {
    uint8_t bytes[kQuadBytes];
    for (size_t row = 0; row < kPanelRows; ++row) {
      for (size_t column = 0; column < 4; ++column)
        bytes[4 * row + column] = codes[(4 * quad + column) * kPanelRows + row];
    }
    for (const Plane plane : planes_of(coding)) {
      if (plane.width == 0) continue;
      const size_t bit = quad * plane.width;
      uint8_t* target = block + plane.offset + bit / 8 * kQuadBytes;
      for (size_t i = 0; i < kQuadBytes; ++i)
        target[i] |= (bytes[i] >> plane.shift & plane.mask()) << bit % 8;
    }
  }
  if (coding.sub_scale_bits == 0) return;
  uint8_t* field = block + coding.code_bytes();
  for (size_t group = 0; group < 2; ++group) {
    for (size_t row = 0; row < kPanelRows; ++row) {
      const int stored = sub_scales[group * kPanelRows + row] - coding.lowest_sub_scale;
      field[row] |= (stored & 15) << (4 * group);
      if (coding.sub_scale_bits == 5) field[kPanelRows + 2 * group + row / 8] |= (stored >> 4) << row % 8;
    }
  }
}

void pack_row_block(const Coding& coding, const uint8_t* codes, uint8_t* block) {
  std::fill_n(block, coding.block_bytes(), 0);
  for (const Plane plane : planes_of(coding)) {
    if (plane.width == 0) continue;
    const uint8_t* next = codes;
    for (int bit = 0; bit < 8; bit += plane.width) {
      for (int i = 0; i < 8 * plane.width; ++i)
        block[plane.offset + i] |= (*next++ >> plane.shift & plane.mask()) << bit;
    }
  }
}

void pack_float_row(const Coding& coding, std::span<const float> values, size_t row, uint8_t* unit) {
  for (size_t column = 0; column < values.size(); ++column) {
    store(unit + 4 * (column * coding.unit_rows() + row), values[column]);
  }
}

void unpack_block_row(const Coding& coding, const uint8_t* block, size_t row, int8_t* weights) {
  uint8_t codes[kBlockColumns] = {};
  for (const Plane plane : planes_of(coding)) {
    if (plane.width == 0) continue;
    // Codes come in runs that share a bit position: the 4 of a quad, or all the bytes of a row's plane.
    const size_t run = coding.by_rows ? 8 * plane.width : 4;
    for (size_t first = 0, bit = 0; first < kBlockColumns; first += run, bit += plane.width) {
      const uint8_t* source = block + plane.offset + bit / 8 * kQuadBytes + 4 * row;
      for (size_t i = 0; i < run; ++i)
        codes[first + i] |= (source[i] >> bit % 8 & plane.mask()) << plane.shift;
    }
  }
  for (size_t group = 0; group < 2; ++group) {
    const int sub_scale = sub_scale_of(coding, block, row, group);
    for (size_t i = group * kGroupColumns; i < (group + 1) * kGroupColumns; ++i) {
      weights[i] = static_cast<int8_t>(sub_scale * (coding.step * codes[i] - coding.zero));
    }
  }
}

void read_row(const Coding& coding, const uint8_t* matrix, size_t columns, size_t row, float* out) {
  const uint8_t* unit = matrix + row / coding.unit_rows() * coding.unit_bytes(columns);
  row %= coding.unit_rows();
  if (coding.is_float()) {
    for (size_t i = 0; i < columns; ++i) out[i] = load<float>(unit + 4 * (i * coding.unit_rows() + row));
    return;
  }
  if (coding.is_grouped()) {
    for (size_t block = 0; block < columns / kBlockColumns; ++block) {
      Strip strips[kBlockStrips];
      unpack_strips(coding, unit, row, block, strips);
      for (size_t i = 0; i < kBlockStrips; ++i)
        strips[i].weights(coding, out + block * kBlockColumns + i * Strip::kWeights);
    }
    return;
  }
  const auto scale = load<float>(unit + 4 * row);
  const uint8_t* block = unit + coding.scale_bytes();
  for (size_t first = 0; first < columns; first += kBlockColumns, block += coding.block_bytes()) {
    int8_t weights[kBlockColumns];
    unpack_block_row(coding, block, row, weights);
    for (size_t i = 0; i < kBlockColumns; ++i) out[first + i] = scale * weights[i];
  }
}

}  // namespace linnet
