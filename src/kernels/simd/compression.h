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
    side.choose_factors();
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

  // Makes kSums sums for each row, or for each column. add(row, column, sums) adds to them.
  template <bool kByRows, size_t kSums, size_t kLength, typename Add>
  LINNET_INLINE void sum_each(float (*totals)[kLength], const Add& add) const {
    for (size_t outer = 0; outer < (kByRows ? rows_ : columns_); outer += kByRows ? S::kLanes : 1) {
      Float sums[kSums] = {};
      for (size_t inner = 0; inner < (kByRows ? columns_ : rows_); inner += kByRows ? 1 : S::kLanes)
        add(kByRows ? outer : inner, kByRows ? inner : outer, sums);
      unroll<kSums>([&](size_t i) LINNET_LAMBDA {
        if constexpr (kByRows) {
          put(totals[i] + outer, sums[i]);
        } else {
          totals[i][outer] = lane_sum(sums[i]);
        }
      });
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
    sum_each<!kKeys, 1>(&centre_, [&](size_t row, size_t column, Float* sums)
                                      LINNET_LAMBDA { sums[0] += element(row, column); });
    uint8_t* stored = tile_ + (kKeys ? shape_.key_centre() : shape_.value_centre());
    for (size_t i = 0; i < shape_.width; i += S::kLanes) {
      put_halves(stored + 2 * i, get<Float>(centre_ + i) / float{kTileTokens});
      put(centre_ + i, S::load_halves(stored + 2 * i));
    }
  }

  struct Nearest {
    Float size, level;  // Without their sign.
    Word code;
  };
  LINNET_INLINE Nearest nearest(size_t row, size_t column, const float* factors) const {
    constexpr int kHalf = 1 << (kBits - 1);
    const Float value = centred(row, column);
    const auto size = reinterpret_cast<Float>(reinterpret_cast<Int>(value) & 0x7FFFFFFF);
    const Float normal = size * spread<kKeys>(factors, row, column);
    Int steps = {};
    Float level = splat<S>(kCodeLevels[kBits - 2][kHalf]);
    unroll<kHalf - 1>([&](auto step) LINNET_LAMBDA {
      constexpr int kCode = kHalf + 1 + decltype(step)::value;
      constexpr float kThreshold = gaussian_threshold(kBits, kCode);
      steps = normal >= kThreshold ? steps + 1 : steps;
      level = normal >= kThreshold ? splat<S>(kCodeLevels[kBits - 2][kCode]) : level;
    });
    return {size, level, reinterpret_cast<Word>(value >= 0 ? kHalf + steps : kHalf - 1 - steps)};
  }

  // For each token, the factor that is applied before coding, and then the scale.
  LINNET_INLINE void choose_factors() {
    float energies[kTileTokens], inverse_rms[kTileTokens], best[kTileTokens] = {},
                                                           agreements[kTileTokens] = {};
    sum_each<kKeys, 1>(&energies, [&](size_t row, size_t column, Float* sums) LINNET_LAMBDA {
      sums[0] += centred(row, column) * centred(row, column);
    });
    for (size_t slot = 0; slot < kTileTokens; ++slot)
      inverse_rms[slot] = energies[slot] > 0 ? __builtin_sqrtf(shape_.width / energies[slot]) : 0;
    for (const float stretch : kCodeStretches) {
      float factors[kTileTokens], found[2][kTileTokens];
      for (size_t slot = 0; slot < kTileTokens; ++slot) factors[slot] = stretch * inverse_rms[slot];
      sum_each<kKeys, 2>(found, [&](size_t row, size_t column, Float* sums) LINNET_LAMBDA {
        const Nearest one = nearest(row, column, factors);
        sums[0] = S::fma(one.size, one.level, sums[0]);
        sums[1] = S::fma(one.level, one.level, sums[1]);
      });
      for (size_t slot = 0; slot < kTileTokens; slot += S::kLanes) {
        const Float agreement = get<Float>(found[0] + slot);
        const Float closeness = agreement * agreement / get<Float>(found[1] + slot);
        const Int better = ~(closeness <= get<Float>(best + slot));
        const auto keep_better = [&](float* kept, Float value) LINNET_LAMBDA {
          put(kept + slot, better ? value : get<Float>(kept + slot));
        };
        keep_better(best, closeness);
        keep_better(agreements, agreement);
        keep_better(factors_, get<Float>(factors + slot));
      }
    }
    for (size_t slot = 0; slot < kTileTokens; slot += S::kLanes) {
      const Float energy = get<Float>(energies + slot);
      put_halves(tile_ + (kKeys ? shape_.key_scales() : shape_.value_scales()) + 2 * slot,
                 energy == 0 ? Float{} : float{top_level(kBits)} * energy / get<Float>(agreements + slot));
    }
  }

  LINNET_INLINE void write_codes() {
    constexpr size_t kStripBytes = kBits * CodedTile::kLineBytes;
    for (size_t row = 0; row < rows_; row += S::kLanes) {
      uint8_t* strip = tile_ + (kKeys ? 0 : shape_.values()) + row % CodedTile::kStripRows * 4 +
                       row / CodedTile::kStripRows * (columns_ / CodedTile::kStripColumns) * kStripBytes;
      for (size_t first = 0; first < columns_; first += CodedTile::kStripColumns, strip += kStripBytes) {
        Word quads[8];
        for (size_t quad = 0; quad < 8; ++quad) {
          Word codes = {};
          for (size_t i = 4; i-- > 0;) codes = codes << 8 | nearest(row, first + 4 * quad + i, factors_).code;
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
  }

  const CodedTile shape_;
  const uint8_t* const exact_;
  uint8_t* const tile_;
  const size_t rows_, columns_;
  float centre_[kMaxHeadSize], factors_[kTileTokens] = {};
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
