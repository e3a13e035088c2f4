#pragma once

// Int8 products straight from the packed weights, over a tier's arithmetic `P`, which gives:
//
//   kRegisterTokens    how many tokens share one decoding of a panel
//   vectors(bits, n)   how many vectors of a quad fit in registers beside n tokens: 2 or 4
//   Part               one token's sum over one group of four rows; Part{base} starts at `base`
//   add<bits, quad>(part, levels, x)   adds a quad, where x is the token's codes for the group
//   total(part)        the sums, once all 8 quads are in
//   short_totals(a, b) the sums of two parts, modulo 2^16
//   dot(sums, a, b)    adds the 16 products of a and b, each to any lane

#include "kernels/arm/decoding.h"
#include "kernels/simd/int8_matmul.h"

namespace linnet::simd::arm {

// Adds one group of eight rows, times their sub-scales, to sums[0] and sums[1].
template <typename P, WeightType kType>
LINNET_INLINE void add_scaled(const typename P::Part& first, const typename P::Part& second, int16x8_t scales,
                              Sums* sums) {
  // No level is further from the zero than the lowest.
  if constexpr (kGroupColumns * kLevelZero<kType> * 127 <= INT16_MAX) {
    const int16x8_t totals = P::short_totals(first, second);
    sums[0] = vmlal_s16(sums[0], vget_low_s16(totals), vget_low_s16(scales));
    sums[1] = vmlal_high_s16(sums[1], totals, scales);
  } else {
    sums[0] = vmlaq_s32(sums[0], P::total(first), vmovl_s16(vget_low_s16(scales)));
    sums[1] = vmlaq_s32(sums[1], P::total(second), vmovl_high_s16(scales));
  }
}

// Adds a block's products to sums[token][vector]. `x` and `group_sums` are the first token's, for this block.
template <typename P, WeightType kType, size_t kTokens>
LINNET_INLINE void sweep_block(const uint8_t* block, const uint8_t* x, const uint8_t* group_sums,
                               size_t stride, Sums (*sums)[kPanelVectors]) {
  constexpr bool kScaled = kCoding<kType>.sub_scale_bits > 0;
  constexpr size_t kVectors = P::vectors(kCoding<kType>.bits, kTokens);
  unroll<2 * kPanelVectors / kVectors>([&](auto pass) LINNET_LAMBDA {
    constexpr size_t kGroup = decltype(pass)::value * kVectors / kPanelVectors;
    constexpr size_t kFirst = decltype(pass)::value * kVectors % kPanelVectors;
    const auto for_parts = [&](const auto& body) LINNET_LAMBDA {
      unroll<kTokens * kVectors>([&](size_t i) LINNET_LAMBDA { body(i % kTokens, i / kTokens); });
    };
    typename P::Part parts[kTokens][kVectors];
    for_parts([&](size_t t, size_t v) LINNET_LAMBDA {
      if constexpr (kScaled) {
        const int16x4_t both = vcreate_s16(load<uint32_t>(group_sums + t * stride));
        parts[t][v] = {vdupq_laneq_s32(vmull_n_s16(both, -kLevelZero<kType>), kGroup)};
      } else {
        parts[t][v] = {sums[t][kFirst + v]};
      }
    });
    for_levels<kType, kVectors>(block, kGroup, 4 * kFirst,
                                [&](auto quad, size_t v, Int8s levels) LINNET_LAMBDA {
                                  unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
                                    P::template add<kCoding<kType>.bits, decltype(quad)::value>(
                                        parts[t][v], levels, x + t * stride + kGroup * kGroupColumns);
                                  });
                                });
    int16x8_t scales[2];
    if constexpr (kScaled) {
      const Int8s bytes = sub_scale_bytes<kType>(block, kGroup);
      scales[0] = vmovl_s8(vget_low_s8(bytes));
      scales[1] = vmovl_high_s8(bytes);
    }
    for_parts([&](size_t t, size_t v) LINNET_LAMBDA {
      Sums* sum = &sums[t][kFirst + v];
      if constexpr (!kScaled) {
        *sum = P::total(parts[t][v]);
      } else if (v % 2 == 0) {
        add_scaled<P, kType>(parts[t][v], parts[t][v + 1], scales[(kFirst + v) / 2], sum);
      }
    });
  });
}

template <typename P, WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep_panel(const MatmulTile& tile, size_t unit, size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
  const uint8_t* input = tile.input + token * stride;
  Sums sums[kTokens][kPanelVectors];
  unroll<kTokens * kPanelVectors>([&](size_t i) LINNET_LAMBDA {
    // Without sub-scales, the zero comes off once for the whole row.
    constexpr int kZero = kCoding<kType>.sub_scale_bits > 0 ? 0 : kLevelZero<kType>;
    const size_t t = i / kPanelVectors;
    sums[t][i % kPanelVectors] = vdupq_n_s32(-kZero * load<int32_t>(input + t * stride + Int8Row::kSum));
  });
  prefetch_ahead<64>(panel);
  const uint8_t* block = panel + kCoding<kType>.scale_bytes();
  for (size_t i = 0; i < columns / kBlockColumns; ++i, block += kCoding<kType>.block_bytes()) {
    prefetch_ahead<kCoding<kType>.block_bytes()>(block);
    sweep_block<P, kType, kTokens>(block, input + Int8Row::kCodes + i * kBlockColumns,
                                   input + Int8Row::group_sums(columns) + 4 * i, stride, sums);
  }
  unroll<kTokens * kPanelVectors>([&](size_t i) LINNET_LAMBDA {
    const size_t t = i / kPanelVectors, v = i % kPanelVectors;
    emit_sums<Neon>(tile, panel, unit, 4 * v, token + t, Neon::Word(sums[t][v]));
  });
}

// simd/'s product of a table wants unsigned 8-bit codes, which would cost NEON a second multiplication.
template <typename P, WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep_rows(const MatmulTile& tile, size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const uint8_t* input = tile.input + token * stride;
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* row = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
    const uint8_t* block = row + kCoding<kType>.scale_bytes();
    Sums sums[kTokens][2] = {};
    for (size_t first = 0; first < columns; first += kBlockColumns, block += kCoding<kType>.block_bytes()) {
      if (tile.units > 1) prefetch_ahead<64>(block);
      unroll<kBlockColumns / 16>([&](auto part) LINNET_LAMBDA {
        constexpr size_t kColumn = 16 * decltype(part)::value;
        auto codes = row_codes<Neon, kType, kColumn>(block);
        if constexpr (kCoding<kType>.bits == 8) codes ^= 0x80808080;
        unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
          const auto x = get<Int8s>(input + t * stride + Int8Row::kCodes + first + kColumn);
          sums[t][part % 2] = P::dot(sums[t][part % 2], Int8s(codes), x);
        });
      });
    }
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      const uint8_t* x = input + t * stride;
      const int32_t sum = vaddvq_s32(sums[t][0] + sums[t][1]) * kCoding<kType>.step -
                          load<int32_t>(x + Int8Row::kSum) * kLevelZero<kType>;
      emit_one(tile, token + t, unit,
               static_cast<float>(sum) * (load<float>(row) * load<float>(x + Int8Row::kScale)));
    });
  }
}

template <typename P, WeightType kType>
void sweep(const MatmulTile& tile) {
  if constexpr (kCoding<kType>.by_rows) {
    in_pieces<4>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
      sweep_rows<P, kType, decltype(count)::value>(tile, token);
    });
  } else {
    for (size_t unit = 0; unit < tile.units; ++unit) {
      // Tokens past those that fit in registers find the panel in the cache.
      in_pieces<P::kRegisterTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
        sweep_panel<P, kType, decltype(count)::value>(tile, unit, token);
      });
    }
  }
}

}  // namespace linnet::simd::arm
