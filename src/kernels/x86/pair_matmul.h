#pragma once

// Int8 products for x86 without VNNI. pmaddubsw multiplies codes by activations, its results are chained in
// 16 bits, and the pmaddwd that widens them also applies the sub-scale. S also gives Pairs (u16), pair_up,
// multiply_bytes, multiply_pairs and kRegisterTokens.

#include "kernels/simd/int8_matmul.h"

namespace linnet::simd {

// A part is as many of a panel's rows as one register has lanes.
template <typename S>
inline constexpr size_t kPanelParts = kPanelRows / S::kLanes;

// One part of a block's multipliers.
template <typename S>
struct Multipliers {
  typename S::Pairs group[2];  // step * sub-scale, twice in each lane.
  typename S::Pairs offset;    // -zero * sub-scale for each of the two groups, to meet their activation sums.
};

template <typename S, WeightType kType>
struct PackedBlock {
  using Word = typename S::Word;

  template <size_t kQuad>
  LINNET_INLINE Word codes(size_t part) const {
    return quad_codes<S, kType, kQuad>(block, S::kLanes * part);
  }
  LINNET_INLINE Multipliers<S> multipliers(size_t part) const {
    const Word first = Word(sub_scales<S, kType>(block, 0, S::kLanes * part)),
               second = Word(sub_scales<S, kType>(block, 1, S::kLanes * part));
    return {{S::pair_up(first, first) * uint16_t{kCoding<kType>.step},
             S::pair_up(second, second) * uint16_t{kCoding<kType>.step}},
            S::pair_up(first, second) * static_cast<uint16_t>(-kCoding<kType>.zero)};
  }

  const uint8_t* block;
};

template <typename S>
struct UnpackedBlock {
  template <size_t kQuad>
  LINNET_INLINE typename S::Word codes(size_t part) const {
    return quads[kQuad][part];
  }
  LINNET_INLINE const Multipliers<S>& multipliers(size_t part) const { return parts[part]; }

  typename S::Word quads[kBlockQuads][kPanelParts<S>];
  Multipliers<S> parts[kPanelParts<S>];
};

// Adds one block's products to sums[token][part]. `x` is the first token's codes for this block.
template <typename S, int kBits, size_t kTokens, typename Block>
LINNET_INLINE void multiply_block(const Block& block, const uint8_t* x, const uint8_t* group_sums,
                                  size_t stride, typename S::Word (*sums)[kPanelParts<S>]) {
  using Word = typename S::Word;
  using Pairs = typename S::Pairs;
  // A lane of pmaddubsw is at most 2 * 127 * the largest code: eight fit 16 bits up to 4-bit codes, and four
  // at 5 bits. An 8-bit code is taken as two nibbles.
  constexpr size_t kChain = kBits == 5 ? 4 : 8, kSlices = kBits == 8 ? 2 : 1, kParts = kPanelParts<S>;
  const auto for_sums = [](const auto& body) LINNET_LAMBDA {
    unroll<kParts * kTokens>([&](size_t i) LINNET_LAMBDA { body(i / kParts, i % kParts); });
  };
  unroll<kSlices * kBlockQuads / kChain>([&](auto pass) LINNET_LAMBDA {
    constexpr size_t kSlice = decltype(pass)::value % kSlices,
                     kFirst = decltype(pass)::value / kSlices * kChain;
    Pairs chains[kTokens][kParts];
    unroll<kChain>([&](auto link) LINNET_LAMBDA {
      constexpr size_t kQuad = kFirst + decltype(link)::value;
      Word codes[kParts];
      unroll<kParts>([&](size_t part) LINNET_LAMBDA {
        codes[part] = block.template codes<kQuad>(part);
        if constexpr (kSlices == 2) codes[part] = byte_field<4, 4 * kSlice, 0>(codes[part]);
      });
      for_sums([&](size_t t, size_t part) LINNET_LAMBDA {
        Pairs chain = S::multiply_bytes(codes[part], Word{} + load<uint32_t>(x + t * stride + 4 * kQuad));
        if constexpr (kQuad != kFirst) chain += chains[t][part];
        asm("" : "+v"(chain));  // Or g++ reorders the additions, and spills.
        chains[t][part] = chain;
      });
    });
    for_sums([&](size_t t, size_t part) LINNET_LAMBDA {
      const Pairs multiplier = kSlice == 1 ? Pairs{} + 16 : block.multipliers(part).group[kFirst / 8];
      sums[t][part] += S::multiply_pairs(chains[t][part], multiplier);
    });
  });
  for_sums([&](size_t t, size_t part) LINNET_LAMBDA {
    sums[t][part] += S::multiply_pairs(Pairs(Word{} + load<uint32_t>(group_sums + t * stride)),
                                       block.multipliers(part).offset);
  });
}

template <typename S, size_t kTokens>
LINNET_INLINE void emit_parts(const MatmulTile& tile, const uint8_t* panel, size_t unit, size_t token,
                              const typename S::Word (*sums)[kPanelParts<S>]) {
  unroll<kTokens * kPanelParts<S>>([&](size_t i) LINNET_LAMBDA {
    const size_t t = i / kPanelParts<S>, part = i % kPanelParts<S>;
    emit_sums<S>(tile, panel, unit, S::kLanes * part, token + t, sums[t][part]);
  });
}

template <typename S, WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep_panel(const MatmulTile& tile, size_t unit, size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
  const uint8_t* input = tile.input + token * stride;
  typename S::Word sums[kTokens][kPanelParts<S>] = {};
  prefetch_ahead<64>(panel);
  for (size_t i = 0; i < columns / kBlockColumns; ++i) {
    const uint8_t* block = panel + kCoding<kType>.scale_bytes() + i * kCoding<kType>.block_bytes();
    prefetch_ahead<kCoding<kType>.block_bytes()>(block);
    multiply_block<S, kCoding<kType>.bits, kTokens>(
        PackedBlock<S, kType>{block}, input + Int8Row::kCodes + i * kBlockColumns,
        input + Int8Row::group_sums(columns) + 4 * i, stride, sums);
  }
  emit_parts<S, kTokens>(tile, panel, unit, token, sums);
}

// For codes of kBits, which is 4 for all that chain alike.
template <typename S, int kBits, size_t kTokens>
[[gnu::noinline]] void multiply_unpacked(const MatmulTile& tile, const uint8_t* panel, size_t unit,
                                         size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const auto* blocks = reinterpret_cast<const UnpackedBlock<S>*>(tile.scratch);
  const uint8_t* input = tile.input + token * stride;
  typename S::Word sums[kTokens][kPanelParts<S>] = {};
  for (size_t i = 0; i < columns / kBlockColumns; ++i) {
    multiply_block<S, kBits, kTokens>(blocks[i], input + Int8Row::kCodes + i * kBlockColumns,
                                      input + Int8Row::group_sums(columns) + 4 * i, stride, sums);
  }
  emit_parts<S, kTokens>(tile, panel, unit, token, sums);
}

template <typename S, WeightType kType>
void unpack_and_multiply(const MatmulTile& tile, size_t unit) {
  static_assert(sizeof(UnpackedBlock<S>) <= matmul_scratch_bytes(kBlockColumns));
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
  for (size_t i = 0; i < tile.columns / kBlockColumns; ++i) {
    const PackedBlock<S, kType> packed = {panel + kCoding<kType>.scale_bytes() +
                                          i * kCoding<kType>.block_bytes()};
    prefetch_ahead<kCoding<kType>.block_bytes()>(packed.block);
    UnpackedBlock<S>& unpacked = reinterpret_cast<UnpackedBlock<S>*>(tile.scratch)[i];
    unroll<kPanelParts<S>>([&](size_t part) LINNET_LAMBDA {
      unpacked.parts[part] = packed.multipliers(part);
      unroll<kBlockQuads>([&](auto quad) LINNET_LAMBDA {
        unpacked.quads[quad][part] = packed.template codes<decltype(quad)::value>(part);
      });
    });
  }
  in_pieces<S::kRegisterTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
    multiply_unpacked<S, greater(4, kCoding<kType>.bits), decltype(count)::value>(tile, panel, unit, token);
  });
}

template <typename S, WeightType kType>
struct PairMatmul {
  static void run(const MatmulTile& tile) {
    if constexpr (kCoding<kType>.by_rows) {
      multiply_table<S, kType>(tile);
    } else {
      for (size_t unit = 0; unit < tile.units; ++unit) {
        if (tile.tokens > kSweepTokens) {
          unpack_and_multiply<S, kType>(tile, unit);
          continue;
        }
        // Tokens past those that fit in registers find the panel in the cache.
        in_pieces<S::kRegisterTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
          sweep_panel<S, kType, decltype(count)::value>(tile, unit, token);
        });
      }
    }
  }
};

}  // namespace linnet::simd
