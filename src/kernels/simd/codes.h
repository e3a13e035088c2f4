#pragma once

// Reading codes and sub-scales out of a block, for any weight type and vector width.

#include "kernels/simd/vector.h"

namespace linnet::simd {

// Bits [kBit, kBit + kWidth) of each byte, moved to start at bit kTo.
template <int kWidth, int kBit, int kTo, typename Word>
LINNET_INLINE Word byte_field(Word bytes) {
  constexpr uint32_t kMask = (((1u << kWidth) - 1) << kTo) * 0x01010101u;
  if constexpr (kBit >= kTo) {
    return bytes >> (kBit - kTo) & kMask;
  } else {
    return bytes << (kTo - kBit) & kMask;
  }
}

// The codes of quad kQuad from `row` on: a lane for each row, a byte for each column.
template <typename S, WeightType kType, size_t kQuad>
LINNET_INLINE typename S::Word quad_codes(const uint8_t* block, size_t row) {
  using Word = typename S::Word;
  constexpr int kLow = kCoding<kType>.low_bits(), kHigh = kCoding<kType>.high_bits();
  const uint8_t* rows = block + 4 * row;
  Word codes = byte_field<kLow, kQuad * kLow % 8, 0>(get<Word>(rows + kQuad * kLow / 8 * kQuadBytes));
  if constexpr (kHigh > 0) {
    codes |= byte_field<kHigh, kQuad * kHigh % 8, kLow>(
        get<Word>(rows + (2 * kLow + kQuad * kHigh / 8) * kQuadBytes));
  }
  return codes;
}

// The sub-scales of one group from `row` on, a lane each.
template <typename S, WeightType kType>
LINNET_INLINE typename S::Int sub_scales(const uint8_t* block, size_t group, size_t row) {
  using Int = typename S::Int;
  if constexpr (kCoding<kType>.sub_scale_bits == 0) {
    return Int{} + 1;
  } else {
    const uint8_t* field = block + kCoding<kType>.code_bytes();
    const Int nibbles = S::load_bytes(field + row);
    Int stored = group == 0 ? nibbles & 15 : nibbles >> 4;
    if constexpr (kCoding<kType>.sub_scale_bits == 5) {
      const Int fifth_bits = Int{} + load<int32_t>(field + kPanelRows);
      stored |= (fifth_bits >> (lane_indexes<S>() + static_cast<int32_t>(group * kPanelRows + row)) & 1) << 4;
    }
    return stored + kCoding<kType>.lowest_sub_scale;
  }
}

// Bits [kBit, kBit + kWidth) of the codes of a row's block from kColumn on, out of the plane that holds them.
// A vector wider than the plane is the plane repeated, with a shift of its own for each copy.
template <typename S, int kWidth, int kBit, size_t kColumn>
LINNET_INLINE typename S::Word row_plane(const uint8_t* plane) {
  using Word = typename S::Word;
  constexpr size_t kBytes = 8 * kWidth;
  if constexpr (sizeof(Word) <= kBytes) {
    return byte_field<kWidth, kColumn / kBytes * kWidth, kBit>(get<Word>(plane + kColumn % kBytes));
  } else {
    const Word shifts =
        (4 * reinterpret_cast<Word>(lane_indexes<S>()) + uint32_t{kColumn}) / uint32_t{kBytes} * kWidth;
    return byte_field<kWidth, 0, kBit>(S::template load_repeated<kBytes>(plane) >> shifts);
  }
}

// The codes of a row's block from kColumn on, a byte each.
template <typename S, WeightType kType, size_t kColumn>
LINNET_INLINE typename S::Word row_codes(const uint8_t* block) {
  constexpr int kLow = kCoding<kType>.low_bits(), kHigh = kCoding<kType>.high_bits();
  auto codes = row_plane<S, kLow, 0, kColumn>(block);
  if constexpr (kHigh > 0) codes |= row_plane<S, kHigh, kLow, kColumn>(block + 8 * kLow);
  return codes;
}

template <typename S>
LINNET_INLINE void emit(const MatmulTile& tile, size_t token, size_t row, typename S::Float values) {
  float* out = tile.out + token * tile.out_stride + row;
  put(out, tile.accumulate ? get<typename S::Float>(out) + values : values);
}

LINNET_INLINE void emit_one(const MatmulTile& tile, size_t token, size_t row, float value) {
  float& out = tile.out[token * tile.out_stride + row];
  out = tile.accumulate ? out + value : value;
}

}  // namespace linnet::simd
