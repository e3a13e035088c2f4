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

// The codes of a row's block from `column` on, a byte each.
template <WeightType kType, size_t kColumn, typename Word>
LINNET_INLINE Word row_codes(const uint8_t* block) {
  constexpr int kBits = kCoding<kType>.bits;
  if constexpr (kBits == 8) {
    return get<Word>(block + kColumn);
  } else if constexpr (sizeof(Word) == 16) {
    Word codes = byte_field<4, kColumn / 32 * 4, 0>(get<Word>(block + kColumn % 32));
    if constexpr (kBits == 6) codes |= byte_field<2, kColumn / 16 * 2, 4>(get<Word>(block + 32));
    return codes;
  } else {
    // A wider vector is the same bytes repeated, with a shift of its own for each 16 of them.
    return [&]<size_t... kLane>(std::index_sequence<kLane...>) LINNET_LAMBDA {
      using Sixteen [[gnu::vector_size(16)]] = uint32_t;
      using ThirtyTwo [[gnu::vector_size(32)]] = uint32_t;
      const auto low = get<ThirtyTwo>(block);
      Word codes =
          __builtin_shufflevector(low, low, (kLane % 8)...) >> Word{(kColumn / 4 + kLane) / 8 * 4 ...} &
          0x0F0F0F0F;
      if constexpr (kBits == 6) {
        const auto high = get<Sixteen>(block + 32);
        codes |=
            (__builtin_shufflevector(high, high, (kLane % 4)...) >> Word{(kColumn / 4 + kLane) / 4 * 2 ...} &
             0x03030303)
            << 4;
      }
      return codes;
    }(std::make_index_sequence<sizeof(Word) / 4>());
  }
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
