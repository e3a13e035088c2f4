#pragma once

// Turns a panel's block into signed bytes. Unlike x86, NEON shifts single bytes, which saves masks, and
// multiplies only like signs.

#include "kernels/arm/traits.h"

namespace linnet::simd::arm {

inline constexpr size_t kGroupQuads = kGroupColumns / 4;

// A *level* is step * code, except that 8-bit codes are centred to fit a signed byte. This is what remains
// to subtract from it.
template <WeightType kType>
inline constexpr int kLevelZero = kCoding<kType>.bits == 8 ? 0 : kCoding<kType>.zero;

template <int kFrom, int kTo>
LINNET_INLINE uint8x16_t move_bits(uint8x16_t bytes) {
  if constexpr (kFrom >= kTo) {
    return bytes >> (kFrom - kTo);
  } else {
    return bytes << (kTo - kFrom);
  }
}

// The levels of quad kQuad of a group, from the bytes of the two planes that hold it.
template <WeightType kType, size_t kQuad>
LINNET_INLINE Int8s levels_of(uint8x16_t low, uint8x16_t high) {
  constexpr int kLow = kCoding<kType>.low_bits(), kHigh = kCoding<kType>.high_bits();
  constexpr int kFrom = kQuad * kLow % 8, kTo = kCoding<kType>.step / 2;
  if constexpr (kLow == 8) return Int8s(low ^ 0x80);
  uint8x16_t levels = move_bits<kFrom, kTo>(low);
  if constexpr (kFrom + kLow < 8 || kTo > 0) levels &= static_cast<uint8_t>(((1 << kLow) - 1) << kTo);
  if constexpr (kHigh > 0) {
    static_assert(kHigh == 1, "a group's high plane is taken to be one byte for each row and column");
    levels = vbslq_u8(vdupq_n_u8(1 << (kLow + kTo)), move_bits<kQuad, kLow + kTo>(high), levels);
  }
  return Int8s(levels);
}

// body(Constant<quad>, Constant<vector>, levels) for the 8 quads of a group, and kVectors * 4 rows from
// `row`.
template <WeightType kType, size_t kVectors, typename Body>
LINNET_INLINE void for_levels(const uint8_t* block, size_t group, size_t row, const Body& body) {
  constexpr size_t kLow = kCoding<kType>.low_bits();
  const uint8_t* rows = block + 4 * row;
  using Plane = Vectors<uint8x16_t, kVectors>;
  Plane low = {}, high = {}, next = Plane::load_now(rows + group * kLow * kQuadBytes);
  if constexpr (kCoding<kType>.high_bits() > 0)
    high = Plane::load_now(rows + (2 * kLow + group) * kQuadBytes);
  unroll<kGroupQuads>([&](auto quad) LINNET_LAMBDA {
    constexpr size_t kQuad = decltype(quad)::value, kNextBit = (kQuad + 1) * kLow;
    if constexpr (kQuad * kLow % 8 == 0) low = next;
    Int8s levels[kVectors];
    unroll<kVectors>([&](size_t v) LINNET_LAMBDA {
      levels[v] = levels_of<kType, kQuad>(low.at[v], high.at[v]);
      pin(levels[v]);
    });
    if constexpr (kNextBit % 8 == 0 && kQuad + 1 < kGroupQuads) {
      next = Plane::load_now(rows + (group * kLow + kNextBit / 8) * kQuadBytes);
    }
    unroll<kVectors>([&](size_t v) LINNET_LAMBDA { body(quad, v, levels[v]); });
  });
}

// One group's sub-scales, a byte for each of the 16 rows.
template <WeightType kType>
LINNET_INLINE Int8s sub_scale_bytes(const uint8_t* block, size_t group) {
  constexpr int8_t kLowest = kCoding<kType>.lowest_sub_scale;
  const uint8_t* field = block + kCoding<kType>.code_bytes();
  const auto nibbles = get<uint8x16_t>(field);
  if constexpr (kCoding<kType>.sub_scale_bits == 4) {
    return Int8s(group == 0 ? nibbles & 15 : nibbles >> 4) + kLowest;
  } else {
    // Ones above a nibble whose fifth bit is clear make the signed byte `stored - 16`.
    constexpr uint8x16_t kByteOfRow = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    constexpr uint8x16_t kBitOfRow = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const auto inverted = ~uint8x16_t(Neon::Word{load<uint32_t>(field + kPanelRows)});
    const uint8x16_t clear =
        vtstq_u8(vqtbl1q_u8(inverted, kByteOfRow + static_cast<uint8_t>(2 * group)), kBitOfRow);
    const uint8x16_t less_16 =
        group == 0 ? vbslq_u8(vdupq_n_u8(15), nibbles, clear) : vsriq_n_u8(clear, nibbles, 4);
    return Int8s(less_16) + int8_t{16 + kLowest};
  }
}

// Bytes [4 * vector, 4 * vector + 4), each filling a lane.
LINNET_INLINE Int8s spread(Int8s bytes, size_t vector) {
  const Int8s twice = vector < 2 ? vzip1q_s8(bytes, bytes) : vzip2q_s8(bytes, bytes);
  return vector % 2 == 0 ? vzip1q_s8(twice, twice) : vzip2q_s8(twice, twice);
}

}  // namespace linnet::simd::arm
