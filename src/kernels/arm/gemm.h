#pragma once

// Int8 products for many tokens. A panel is expanded once into the scratch, to whole weights of a byte each,
// so that one loop serves every weight type. A tier's arithmetic `G` gives:
//
//   arrange(first, second)       reorders two neighbouring quads of four rows, in place, for multiply
//   multiply<n>(weights, x, stride, sums)   adds 16 columns of the expanded panel times n tokens
//   finish<n>(sums)              reorders its sums to [token][vector]

#include "kernels/arm/sweep.h"

namespace linnet::simd::arm {

// With 16 rows they take half of the registers.
inline constexpr size_t kGemmTokens = 4;
using GemmSums = Sums[kGemmTokens][kPanelVectors];

// body(Constant<step>, pair) for the 8 pairs of vectors in 16 expanded columns. Each is loaded a step early.
template <typename Body>
LINNET_INLINE void for_expanded_pairs(const uint8_t* weights, const Body& body) {
  using Pair = Vectors<Int8s, 2>;
  Pair next = Pair::load_now(weights);
  unroll<2 * kPanelVectors>([&](auto step) LINNET_LAMBDA {
    const Pair pair = next;
    if (step + 1 < 2 * kPanelVectors) next = Pair::load_now(weights + sizeof(Pair) * (step + 1));
    body(step, pair.at);
  });
}

// Writes [columns / 8][4 vectors][2 arranged quads].
template <typename G, WeightType kType>
[[gnu::noinline]] void expand_panel(const uint8_t* panel, size_t columns, uint8_t* out) {
  static_assert(kPanelRows * kBlockColumns <= matmul_scratch_bytes(kBlockColumns));
  const uint8_t* block = panel + kCoding<kType>.scale_bytes();
  prefetch_ahead<64>(panel);
  for (size_t i = 0; i < columns / kBlockColumns; ++i, block += kCoding<kType>.block_bytes()) {
    prefetch_ahead<kCoding<kType>.block_bytes()>(block);
    unroll<2>([&](size_t group) LINNET_LAMBDA {
      constexpr bool kScaled = kCoding<kType>.sub_scale_bits > 0;
      Int8s scales[kPanelVectors], held[kPanelVectors];
      if constexpr (kScaled) {
        const Int8s bytes = sub_scale_bytes<kType>(block, group);
        unroll<kPanelVectors>([&](size_t v) LINNET_LAMBDA { scales[v] = spread(bytes, v); });
      }
      for_levels<kType, kPanelVectors>(block, group, 0,
                                       [&](size_t quad, size_t v, Int8s levels) LINNET_LAMBDA {
                                         Int8s weights = levels - int8_t{kLevelZero<kType>};
                                         if constexpr (kScaled) weights *= scales[v];
                                         if (quad % 2 == 0) {
                                           held[v] = weights;
                                           return;
                                         }
                                         G::arrange(held[v], weights);
                                         put(out, held[v]);
                                         put(out + sizeof weights, weights);
                                         out += 2 * sizeof weights;
                                       });
    });
  }
}

template <typename G, size_t kTokens>
[[gnu::noinline]] void multiply_expanded(const MatmulTile& tile, const uint8_t* panel, size_t unit,
                                         size_t token) {
  const size_t stride = tile.input_stride;
  const uint8_t* x = tile.input + token * stride + Int8Row::kCodes;
  const uint8_t* const end = tile.scratch + kPanelRows * tile.columns;
  GemmSums sums = {};
  for (const uint8_t* weights = tile.scratch; weights != end; weights += kPanelRows * 32, x += 32) {
    unroll<2>([&](size_t i) LINNET_LAMBDA {
      G::template multiply<kTokens>(weights + kPanelRows * 16 * i, x + 16 * i, stride, sums);
    });
  }
  G::template finish<kTokens>(sums);
  unroll<kTokens * kPanelVectors>([&](size_t i) LINNET_LAMBDA {
    const size_t t = i / kPanelVectors, v = i % kPanelVectors;
    emit_sums<Neon>(tile, panel, unit, 4 * v, token + t, Neon::Word(sums[t][v]));
  });
}

template <typename G, WeightType kType>
void gemm(const MatmulTile& tile) {
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
    expand_panel<G, kType>(panel, tile.columns, tile.scratch);
    in_pieces<kGemmTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
      multiply_expanded<G, decltype(count)::value>(tile, panel, unit, token);
    });
  }
}

}  // namespace linnet::simd::arm
