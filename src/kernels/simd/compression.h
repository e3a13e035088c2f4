#pragma once

// Coding an f16 tile. Both its keys and its values lie as [column][row] of their matrix in a CodedTile, so a
// lane serves a row throughout, and four columns' codes make up the lane's word in a line.

#include "kernels/gaussian_codes.h"
#include "kernels/simd/vector.h"

namespace linnet::simd {

// A row is a token of the keys, and a column is a token of the values.
template <typename S, bool kKeys, int kBits>
class SideCompressor {
 public:
  static void run(const CodedTile& shape, const uint8_t* exact, uint8_t* tile) {
    SideCompressor side(shape, exact, tile);
    side.find_centre();
    side.find_energies();
    side.write_codes();
  }

 private:
  using Float = typename S::Float;
  using Int = typename S::Int;
  using Word = typename S::Word;

  LINNET_INLINE SideCompressor(const CodedTile& shape, const uint8_t* exact, uint8_t* tile)
      : shape_(shape),
        exact_(exact + (kKeys ? 0 : FloatTile::of(CacheKind::kF16, shape.width).values_offset())),
        tile_(tile),
        rows_(kKeys ? kTileTokens : shape.width),
        columns_(kKeys ? shape.width : kTileTokens) {}

  // An array with a float for each row, or for each column, as it applies to some lanes.
  template <bool kByRows>
  LINNET_INLINE static Float spread(const float* values, size_t row, size_t column) {
    return kByRows ? get<Float>(values + row) : splat<S>(values[column]);
  }
  LINNET_INLINE Float element(size_t row, size_t column) const {
    return S::load_halves(exact_ + 2 * (column * rows_ + row));
  }
  LINNET_INLINE Float centred(size_t row, size_t column) const {
    return element(row, column) - spread<!kKeys>(centre_, row, column);
  }

  template <bool kByRows, typename Term>
  LINNET_INLINE void sum_each(float* sums, const Term& term) const {
    for (size_t outer = 0; outer < (kByRows ? rows_ : columns_); outer += kByRows ? S::kLanes : 1) {
      Float sum = {};
      for (size_t inner = 0; inner < (kByRows ? columns_ : rows_); inner += kByRows ? 1 : S::kLanes)
        sum += kByRows ? term(outer, inner) : term(inner, outer);
      if constexpr (kByRows) {
        put(sums + outer, sum);
      } else {
        sums[outer] = lane_sum(sum);
      }
    }
  }

  LINNET_INLINE static void put_halves(uint8_t* at, Float values) {
    S::store_halves(at, S::min(splat<S>(65504), S::max(splat<S>(-65504), values)));
  }

  LINNET_INLINE void find_centre() {
    if (!kKeys && !shape_.centres_values()) {
      for (size_t i = 0; i < shape_.width; i += S::kLanes) put(centre_ + i, Float{});
      return;
    }
    sum_each<!kKeys>(centre_, [&](size_t row, size_t column) LINNET_LAMBDA { return element(row, column); });
    uint8_t* stored = tile_ + (kKeys ? shape_.key_centre() : shape_.value_centre());
    for (size_t i = 0; i < shape_.width; i += S::kLanes) {
      put_halves(stored + 2 * i, get<Float>(centre_ + i) / float{kTileTokens});
      put(centre_ + i, S::load_halves(stored + 2 * i));
    }
  }

  LINNET_INLINE void find_energies() {
    sum_each<kKeys>(energies_, [&](size_t row, size_t column)
                                   LINNET_LAMBDA { return centred(row, column) * centred(row, column); });
    for (size_t slot = 0; slot < kTileTokens; ++slot)
      inverse_rms_[slot] = energies_[slot] > 0 ? __builtin_sqrtf(shape_.width / energies_[slot]) : 0;
  }

  // Also adds to each token's dot product of its vector and its levels.
  LINNET_INLINE Word code_of(size_t row, size_t column) {
    constexpr int kHalf = 1 << (kBits - 1);
    const Float value = centred(row, column);
    const auto size = reinterpret_cast<Float>(reinterpret_cast<Int>(value) & 0x7FFFFFFF);
    const Float normal = size * spread<kKeys>(inverse_rms_, row, column);
    Int steps = {};
    Float level = splat<S>(kCodeLevels[kBits - 2][kHalf]);
    unroll<kHalf - 1>([&](auto step) LINNET_LAMBDA {
      constexpr int kCode = kHalf + 1 + decltype(step)::value;
      constexpr float kThreshold = gaussian_threshold(kBits, kCode);
      steps = normal >= kThreshold ? steps + 1 : steps;
      level = normal >= kThreshold ? splat<S>(kCodeLevels[kBits - 2][kCode]) : level;
    });
    Float& agreement = agreements_[kKeys ? row / S::kLanes : column];
    agreement = S::fma(size, level, agreement);
    return reinterpret_cast<Word>(value >= 0 ? kHalf + steps : kHalf - 1 - steps);
  }

  LINNET_INLINE void write_codes() {
    constexpr size_t kStripBytes = kBits * CodedTile::kLineBytes;
    for (Float& agreement : agreements_) agreement = Float{};
    for (size_t row = 0; row < rows_; row += S::kLanes) {
      uint8_t* strip = tile_ + (kKeys ? 0 : shape_.values()) + row % CodedTile::kStripRows * 4 +
                       row / CodedTile::kStripRows * (columns_ / CodedTile::kStripColumns) * kStripBytes;
      for (size_t first = 0; first < columns_; first += CodedTile::kStripColumns, strip += kStripBytes) {
        Word quads[8];
        for (size_t quad = 0; quad < 8; ++quad) {
          Word codes = {};
          for (size_t i = 4; i-- > 0;) codes = codes << 8 | code_of(row, first + 4 * quad + i);
          quads[quad] = codes;
        }
        unroll<kBits>([&](auto line) LINNET_LAMBDA {
          constexpr size_t kLine = decltype(line)::value;
          Word bits;
          if constexpr (kBits == 2) {
            bits = quads[4 * kLine] | quads[4 * kLine + 1] << 2 | quads[4 * kLine + 2] << 4 |
                   quads[4 * kLine + 3] << 6;
          } else {
            bits = quads[2 * kLine] | quads[2 * kLine + 1] << 4;
          }
          if constexpr (kBits == 3) bits |= ((quads[6] | quads[7] << 4) >> kLine & 0x11111111) << 3;
          put(strip + kLine * CodedTile::kLineBytes, bits);
        });
      }
    }
    float sums[kTileTokens];
    for (size_t slot = 0; slot < kTileTokens; ++slot)
      sums[slot] = kKeys ? agreements_[slot / S::kLanes][slot % S::kLanes] : lane_sum(agreements_[slot]);
    for (size_t slot = 0; slot < kTileTokens; slot += S::kLanes) {
      const Float energy = get<Float>(energies_ + slot);
      put_halves(tile_ + (kKeys ? shape_.key_scales() : shape_.value_scales()) + 2 * slot,
                 energy == 0 ? Float{} : float{top_level(kBits)} * energy / get<Float>(sums + slot));
    }
  }

  const CodedTile shape_;
  const uint8_t* const exact_;
  uint8_t* const tile_;
  const size_t rows_, columns_;
  float centre_[kMaxHeadSize], energies_[kTileTokens], inverse_rms_[kTileTokens];
  Float agreements_[kKeys ? kTileTokens / S::kLanes : kTileTokens];
};

template <typename S>
void compress_tile(const CodedTile& shape, const uint8_t* exact, uint8_t* tile) {
  unroll<3>([&](auto index) LINNET_LAMBDA {
    constexpr int kBits = 2 + decltype(index)::value;
    if (shape.type.key_bits == kBits) SideCompressor<S, true, kBits>::run(shape, exact, tile);
    if (shape.type.value_bits == kBits) SideCompressor<S, false, kBits>::run(shape, exact, tile);
  });
}

}  // namespace linnet::simd
