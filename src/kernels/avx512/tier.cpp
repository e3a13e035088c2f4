// AVX-512 with VNNI. A quad is one register, and vpdpbusd does 64 multiply-adds with it.

#include "kernels/simd/int8_matmul.h"
#include "kernels/simd/table.h"
#include "kernels/tiers.h"
#include "kernels/x86/avx512_vectors.h"

namespace linnet::simd {
namespace {

struct Avx512 : Avx512Vectors {
  template <int kBits = 8>
  LINNET_INLINE static Word dot_bytes(Word sums, Word codes, Word x) {
    // With the intrinsic, g++ 12 copies every accumulator to another register and back.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(x));
    return sums;
  }
};

using S = Avx512;
using Word = S::Word;
using Pairs = S::Pairs;

struct CodeDot {
  static constexpr size_t kRows = 6;
  static constexpr int offset(int) { return 128; }

  LINNET_INLINE static Word look_up(Word table, Word indexes) {
    return Word(_mm512_shuffle_epi8(__m512i(table), __m512i(indexes)));
  }
  template <int kBits, size_t kQuad>
  LINNET_INLINE static Word add(Word sums, Word levels, const uint8_t* x) {
    return S::dot_bytes(sums, levels, Word{} + load<uint32_t>(x + 4 * kQuad));
  }
};

struct GroupDot {
  using S = Avx512;
  using Chain = Word;
  static constexpr size_t kPanels = 2, kTokens = 6;
  static constexpr bool kSigned = false;
  static constexpr size_t chain_quads(int) { return 8; }

  LINNET_INLINE static Word look_up(Word table, Word indexes) { return CodeDot::look_up(table, indexes); }
  template <bool, size_t kQuad, bool kStarts>
  LINNET_INLINE static void add(Chain& chain, Word codes, const uint8_t* x) {
    chain = CodeDot::add<8, kQuad>(kStarts ? Word{} : chain, codes, x);
  }
  LINNET_INLINE static S::Int total(Chain chain) { return S::Int(chain); }
};

// Calls use(quad, bytes) for a block's quads. With sub-scales a byte is the whole int8 weight plus 128;
// without, it is the code.
template <WeightType kType, typename Use>
LINNET_INLINE void expand_block(const uint8_t* block, const Use& use) {
  unroll<2>([&](auto group) LINNET_LAMBDA {
    const Word sub_scale = Word(sub_scales<S, kType>(block, group, 0));
    const auto twice = Pairs((sub_scale & 0xFFFF) | sub_scale << 16);
    // Two bytes are multiplied as one 16-bit number. Each result fits its byte, so the carries cancel.
    const Pairs factor = twice * uint16_t{kCoding<kType>.step};
    const Pairs offset = 0x8080 - twice * uint16_t{kCoding<kType>.zero * 0x0101};
    unroll<8>([&](auto i) LINNET_LAMBDA {
      constexpr size_t kQuad = 8 * decltype(group)::value + decltype(i)::value;
      const Word codes = quad_codes<S, kType, kQuad>(block, 0);
      use(kQuad, kCoding<kType>.sub_scale_bits > 0 ? Word(Pairs(codes) * factor + offset) : codes);
    });
  });
}

// How sums over expanded bytes become sums over weights: step * sum - zero * (the sum of the activations).
struct Levels {
  uint32_t step, zero;
};

LINNET_INLINE constexpr Levels levels_of(Coding coding) {
  if (coding.sub_scale_bits > 0) return {1, 128};
  return {static_cast<uint32_t>(coding.step), static_cast<uint32_t>(coding.zero)};
}

LINNET_INLINE void finish(const MatmulTile& tile, const uint8_t* panel, size_t unit, size_t token, Word sums,
                          Levels levels) {
  const auto input_sum = load<uint32_t>(tile.input + token * tile.input_stride + Int8Row::kSum);
  emit_sums<S>(tile, panel, unit, 0, token,
               (levels.step == 2 ? sums + sums : sums) - levels.zero * input_sum);
}

// Up to 4 bits, a group's sum fits 16 bits once its zero is taken off. It is then cheaper to scale the two
// sums of a block than its 16 quads.
LINNET_INLINE constexpr bool scales_sums(Coding coding) {
  return coding.sub_scale_bits > 0 && coding.bits <= 4;
}

// A lane for each row: the first group's sub-scale in its low half, and the second's in its high half.
template <WeightType kType>
LINNET_INLINE Pairs paired_sub_scales(const uint8_t* block) {
  const uint8_t* field = block + kCoding<kType>.code_bytes();
  const Word nibbles = Word(S::load_bytes(field));
  auto stored = __m512i((nibbles | nibbles << 12) & 0x000F000F);
  if constexpr (kCoding<kType>.sub_scale_bits == 5) {
    unroll<2>([&](size_t group) LINNET_LAMBDA {
      stored = _mm512_mask_or_epi32(stored, load<uint16_t>(field + kPanelRows + 2 * group), stored,
                                    _mm512_set1_epi32(16 << 16 * group));
    });
  }
  return Pairs(stored) + static_cast<uint16_t>(kCoding<kType>.lowest_sub_scale);
}

template <WeightType kType, size_t kTokens>
LINNET_INLINE void add_scaled_groups(const uint8_t* block, const uint8_t* x, const uint8_t* group_sums,
                                     size_t stride, Word* sums) {
  Word groups[kTokens][2] = {};
  unroll<kBlockQuads>([&](auto turn) LINNET_LAMBDA {
    // The groups take turns, so that neither waits for its last sum.
    constexpr size_t kGroup = decltype(turn)::value % 2, kQuad = 8 * kGroup + decltype(turn)::value / 2;
    const Word codes = quad_codes<S, kType, kQuad>(block, 0);
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      groups[t][kGroup] =
          S::dot_bytes(groups[t][kGroup], codes, Word{} + load<uint32_t>(x + t * stride + 4 * kQuad));
    });
  });
  const Pairs scales = paired_sub_scales<kType>(block);
  const Word low_to_high = Word(lane_indexes<S>()) % 4 * 0x04040000 + 0x01000000;
  unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
    const auto both = Pairs(_mm512_mask_shuffle_epi8(__m512i(groups[t][0]), 0xCCCCCCCCCCCCCCCC,
                                                     __m512i(groups[t][1]), __m512i(low_to_high)));
    const auto inputs = Pairs(Word{} + load<uint32_t>(group_sums + t * stride));
    const Pairs centred = both * uint16_t{kCoding<kType>.step} - inputs * uint16_t{kCoding<kType>.zero};
    Word sum = sums[t];
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(centred), "v"(scales));
    sums[t] = sum;
  });
}

template <WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep_groups(const MatmulTile& tile) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
    const uint8_t* block = panel + kCoding<kType>.scale_bytes();
    const uint8_t* x = tile.input + Int8Row::kCodes;
    const uint8_t* group_sums = tile.input + Int8Row::group_sums(columns);
    Word sums[kTokens] = {};
    prefetch_ahead<64>(panel);
    for (size_t first = 0; first < columns;
         first += kBlockColumns, x += kBlockColumns, group_sums += 4, block += kCoding<kType>.block_bytes()) {
      prefetch_ahead<kCoding<kType>.block_bytes()>(block);
      add_scaled_groups<kType, kTokens>(block, x, group_sums, stride, sums);
    }
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA { emit_sums<S>(tile, panel, unit, 0, t, sums[t]); });
  }
}

template <WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep(const MatmulTile& tile) {
  constexpr size_t kChains = kTokens == 1 ? 4 : 2;  // Enough to cover the instruction's latency.
  const size_t columns = tile.columns, stride = tile.input_stride;
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
    const uint8_t* block = panel + kCoding<kType>.scale_bytes();
    const uint8_t* x = tile.input + Int8Row::kCodes;
    Word sums[kTokens][kChains] = {};
    prefetch_ahead<64>(panel);
    for (size_t first = 0; first < columns;
         first += kBlockColumns, x += kBlockColumns, block += kCoding<kType>.block_bytes()) {
      prefetch_ahead<kCoding<kType>.block_bytes()>(block);
      expand_block<kType>(block, [&](size_t quad, Word bytes) LINNET_LAMBDA {
        unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
          Word& sum = sums[t][quad % kChains];
          sum = S::dot_bytes(sum, bytes, Word{} + load<uint32_t>(x + t * stride + 4 * quad));
        });
      });
    }
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      Word total = {};
      unroll<kChains>([&](size_t chain) LINNET_LAMBDA { total += sums[t][chain]; });
      finish(tile, panel, unit, t, total, levels_of(kCoding<kType>));
    });
  }
}

// One or two panels, expanded in the scratch as [quad][panel].
struct Expanded {
  const uint8_t* panel;
  size_t unit, unit_bytes;
  Levels levels;
};

template <size_t kPanels, size_t kTokens>
[[gnu::noinline]] void multiply_expanded(const MatmulTile& tile, const Expanded& expanded, size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const uint8_t* x = tile.input + token * stride + Int8Row::kCodes;
  const auto* weights = reinterpret_cast<const Word*>(tile.scratch);
  Word sums[kTokens][kPanels] = {};
#pragma GCC unroll 2
  for (size_t column = 0; column < columns; column += 4, weights += kPanels) {
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      const Word four = Word{} + load<uint32_t>(x + t * stride + column);
      unroll<kPanels>([&](size_t p)
                          LINNET_LAMBDA { sums[t][p] = S::dot_bytes(sums[t][p], weights[p], four); });
    });
  }
  const MatmulTile target = tile;  // Copies, which the stores cannot be thought to change.
  const Expanded source = expanded;
  unroll<kTokens * kPanels>([&](size_t i) LINNET_LAMBDA {
    const size_t t = i / kPanels, p = i % kPanels;
    finish(target, source.panel + p * source.unit_bytes, source.unit + p, token + t, sums[t][p],
           source.levels);
  });
}

template <WeightType kType>
void multiply_many(const MatmulTile& tile) {
  const size_t unit_bytes = kCoding<kType>.unit_bytes(tile.columns);
  for (size_t unit = 0; unit < tile.units; unit += 2) {
    const size_t panels = lesser(2, tile.units - unit);
    const Expanded expanded = {tile.weights + unit * unit_bytes, unit, unit_bytes, levels_of(kCoding<kType>)};
    for (size_t p = 0; p < panels; ++p) {
      const uint8_t* block = expanded.panel + p * unit_bytes + kCoding<kType>.scale_bytes();
      Word* out = reinterpret_cast<Word*>(tile.scratch) + p;
      for (size_t first = 0; first < tile.columns; first += kBlockColumns) {
        prefetch_ahead<kCoding<kType>.block_bytes()>(block);
        expand_block<kType>(block,
                            [&](size_t quad, Word bytes) LINNET_LAMBDA { out[quad * panels] = bytes; });
        block += kCoding<kType>.block_bytes();
        out += kBlockQuads * panels;
      }
    }
    in_pieces<8>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
      constexpr size_t kTokens = decltype(count)::value;
      (panels == 2 ? multiply_expanded<2, kTokens> : multiply_expanded<1, kTokens>)(tile, expanded, token);
    });
  }
}

template <WeightType kType>
struct Int8Matmul {
  static void run(const MatmulTile& tile) {
    if constexpr (kCoding<kType>.by_rows) {
      multiply_table<S, kType>(tile);
    } else if (tile.tokens > kSweepTokens) {
      multiply_many<kType>(tile);
    } else {
      with_constant<kSweepTokens>(tile.tokens, [&](auto count) LINNET_LAMBDA {
        if constexpr (scales_sums(kCoding<kType>)) {
          sweep_groups<kType, decltype(count)::value>(tile);
        } else {
          sweep<kType, decltype(count)::value>(tile);
        }
      });
    }
  }
};

}  // namespace
}  // namespace linnet::simd

linnet::Kernels linnet::avx512_kernels() {
  return simd::make_table<simd::Avx512, simd::Int8Matmul, simd::CodeDot, simd::GroupDot>("avx512");
}
