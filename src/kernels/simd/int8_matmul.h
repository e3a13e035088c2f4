#pragma once

// What the tiers' int8 kernels share. S::dot_bytes<bits>(sums, codes, x) adds to each lane the four products
// of its unsigned codes and signed activations. Sums may wrap on the way: the finished one always fits.

#include "kernels/simd/codes.h"

namespace linnet::simd {

template <typename S, WeightType kType, size_t kTokens>
[[gnu::noinline]] void multiply_table(const MatmulTile& tile, size_t token) {
  using Word = typename S::Word;
  const uint8_t* input = tile.input + token * tile.input_stride;
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* row = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
    const uint8_t* block = row + kCoding<kType>.scale_bytes();
    Word sums[kTokens] = {};
    for (size_t first = 0; first < tile.columns;
         first += kBlockColumns, block += kCoding<kType>.block_bytes()) {
      if (tile.units > 1) prefetch_ahead<64>(block);
      unroll<kBlockColumns / sizeof(Word)>([&](auto part) LINNET_LAMBDA {
        constexpr size_t kColumn = decltype(part)::value * sizeof(Word);
        const Word codes = row_codes<S, kType, kColumn>(block);
        unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
          const Word x = get<Word>(input + t * tile.input_stride + Int8Row::kCodes + first + kColumn);
          sums[t] = S::template dot_bytes<kCoding<kType>.bits>(sums[t], codes, x);
        });
      });
    }
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      const uint8_t* x = input + t * tile.input_stride;
      const auto sum = static_cast<int32_t>(lane_sum(sums[t]) * kCoding<kType>.step -
                                            load<uint32_t>(x + Int8Row::kSum) * kCoding<kType>.zero);
      emit_one(tile, token + t, unit,
               static_cast<float>(sum) * (load<float>(row) * load<float>(x + Int8Row::kScale)));
    });
  }
}

template <typename S, WeightType kType>
void multiply_table(const MatmulTile& tile) {
  in_pieces<4>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
    multiply_table<S, kType, decltype(count)::value>(tile, token);
  });
}

// Scales one token's finished sums for the rows of a panel from `row` on.
template <typename S>
LINNET_INLINE void emit_sums(const MatmulTile& tile, const uint8_t* panel, size_t unit, size_t row,
                             size_t token, typename S::Word sums) {
  const auto scales = get<typename S::Float>(panel + 4 * row) *
                      load<float>(tile.input + token * tile.input_stride + Int8Row::kScale);
  emit<S>(tile, token, unit * kPanelRows + row,
          to_float<S>(reinterpret_cast<typename S::Int>(sums)) * scales);
}

}  // namespace linnet::simd
