// AVX2 with FMA and F16C. A quad is two registers. pmaddubsw multiplies codes by activations, its results
// are chained in 16 bits, and the pmaddwd that widens them also applies the sub-scale.

#include <immintrin.h>

#include "kernels/simd/int8_matmul.h"
#include "kernels/simd/table.h"
#include "kernels/tiers.h"

namespace linnet::simd {
namespace {

struct Avx2 {
  static constexpr size_t kLanes = 8, kTileVectors = 2;
  using Float [[gnu::vector_size(32)]] = float;
  using Int [[gnu::vector_size(32)]] = int32_t;
  using Word [[gnu::vector_size(32)]] = uint32_t;
  using Pairs [[gnu::vector_size(32)]] = uint16_t;
  using Long [[gnu::vector_size(32)]] = uint64_t;

  LINNET_INLINE static Float fma(Float a, Float b, Float c) { return _mm256_fmadd_ps(a, b, c); }
  LINNET_INLINE static Float min(Float a, Float b) { return _mm256_min_ps(a, b); }
  LINNET_INLINE static Float max(Float a, Float b) { return _mm256_max_ps(a, b); }
  LINNET_INLINE static Int round(Float x) { return Int(_mm256_cvtps_epi32(x)); }
  LINNET_INLINE static Float load_halves(const uint8_t* at) { return _mm256_cvtph_ps(get<__m128i>(at)); }
  LINNET_INLINE static void store_halves(uint8_t* at, Float x) { put(at, _mm256_cvtps_ph(x, 0)); }
  LINNET_INLINE static Int load_bytes(const uint8_t* at) {
    return Int(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(at))));
  }
  LINNET_INLINE static void store_bytes(uint8_t* at, Int x) {
    const __m128i shorts =
        _mm_packs_epi32(_mm256_castsi256_si128(__m256i(x)), _mm256_extracti128_si256(__m256i(x), 1));
    put(at, _mm_cvtsi128_si64(_mm_packs_epi16(shorts, shorts)));
  }
  template <size_t kBytes>
  LINNET_INLINE static Word load_repeated(const uint8_t* at) {
    return Word(_mm256_broadcastsi128_si256(get<__m128i>(at)));
  }
  LINNET_INLINE static uint32_t lane_mask(Int x) { return _mm256_movemask_ps(Float(x)); }
  template <int kBits>
  LINNET_INLINE static Long rotate_right(Long x) {
    if constexpr (kBits % 8 != 0) {
      return x >> kBits | x << (64 - kBits);
    } else {  // One shuffle, whose indexes are themselves rotated.
      constexpr uint64_t kInOrder = 0x0706050403020100, kLow = kInOrder >> kBits | kInOrder << (64 - kBits);
      constexpr uint64_t kHigh = kLow + 0x0808080808080808;
      return Long(_mm256_shuffle_epi8(__m256i(x), __m256i(Long{kLow, kHigh, kLow, kHigh})));
    }
  }

  LINNET_INLINE static Pairs multiply_bytes(Word codes, Word x) {
    return Pairs(_mm256_maddubs_epi16(__m256i(codes), __m256i(x)));
  }
  LINNET_INLINE static Word multiply_pairs(Pairs a, Pairs b) {
    return Word(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }

  template <int kBits>
  LINNET_INLINE static Word dot_bytes(Word sums, Word codes, Word x) {
    if constexpr (kBits == 8) {  // Two whole products would saturate, so the top bit goes apart.
      return dot_bytes<7>(dot_bytes<7>(sums, codes & 0x7F7F7F7F, x), codes & 0x80808080, x);
    } else {
      return sums + multiply_pairs(multiply_bytes(codes, x), Pairs{} + 1);
    }
  }
};

using S = Avx2;
using Word = S::Word;
using Pairs = S::Pairs;

struct CodeDot {
  static constexpr size_t kRows = 4;
  // With an offset, 8-bit levels would saturate pmaddubsw. Their signs move to the other operand instead.
  static constexpr int offset(int bits) { return bits == 8 ? 0 : 64; }

  LINNET_INLINE static Word look_up(Word table, Word indexes) {
    return Word(_mm256_shuffle_epi8(__m256i(table), __m256i(indexes)));
  }
  template <int kBits, size_t kQuad>
  LINNET_INLINE static Word add(Word sums, Word levels, const uint8_t* x) {
    Word four = Word{} + load<uint32_t>(x + 4 * kQuad);
    if constexpr (kBits == 8) {
      four = Word(_mm256_sign_epi8(__m256i(four), __m256i(levels)));
      levels = Word(_mm256_abs_epi8(__m256i(levels)));
    }
    sums = S::dot_bytes<7>(sums, levels, four);
    asm("" : "+x"(sums));  // Or g++ reorders the additions, and spills.
    return sums;
  }
};

struct GroupDot {
  using S = Avx2;
  using Chain = Pairs;
  static constexpr size_t kPanels = 1, kTokens = 4;
  static constexpr bool kSigned = true;
  // A lane of pmaddubsw is at most 2 * 127 * the largest code, or 128 once a level's sign has moved to x.
  static constexpr size_t chain_quads(int bits) { return bits == 8 ? 1 : 128 >> bits; }

  LINNET_INLINE static Word look_up(Word table, Word indexes) { return CodeDot::look_up(table, indexes); }
  template <bool kHasSigns, size_t kQuad, bool kStarts>
  LINNET_INLINE static void add(Chain& chain, Word codes, const uint8_t* x) {
    Word four = Word{} + load<uint32_t>(x + 4 * kQuad);
    if constexpr (kHasSigns) {
      four = Word(_mm256_sign_epi8(__m256i(four), __m256i(codes)));
      codes = Word(_mm256_abs_epi8(__m256i(codes)));
    }
    Pairs sum = S::multiply_bytes(codes, four);
    if constexpr (!kStarts) sum += chain;
    asm("" : "+x"(sum));  // Or g++ reorders the additions, and spills.
    chain = sum;
  }
  LINNET_INLINE static S::Int total(Chain chain) { return S::Int(S::multiply_pairs(chain, Pairs{} + 1)); }
};

constexpr size_t kRegisterTokens = 4;

// One half (8 rows) of a block's multipliers.
struct Multipliers {
  Pairs group[2];  // step * sub-scale, twice in each lane.
  Pairs offset;    // -zero * sub-scale for each of the two groups, to meet their activation sums.
};

template <WeightType kType>
LINNET_INLINE Multipliers multipliers_of(const uint8_t* block, size_t half) {
  const Word first = Word(sub_scales<S, kType>(block, 0, 8 * half)),
             second = Word(sub_scales<S, kType>(block, 1, 8 * half));
  const auto pair = [](Word low, Word high) LINNET_LAMBDA {
    return Pairs(_mm256_blend_epi16(__m256i(low), __m256i(high << 16), 0xAA));
  };
  return {{pair(first, first) * uint16_t{kCoding<kType>.step},
           pair(second, second) * uint16_t{kCoding<kType>.step}},
          pair(first, second) * static_cast<uint16_t>(-kCoding<kType>.zero)};
}

template <WeightType kType>
struct PackedBlock {
  const uint8_t* block;

  template <size_t kQuad>
  LINNET_INLINE Word codes(size_t half) const {
    return quad_codes<S, kType, kQuad>(block, 8 * half);
  }
  LINNET_INLINE Multipliers multipliers(size_t half) const { return multipliers_of<kType>(block, half); }
};

struct UnpackedBlock {
  Word quads[kBlockQuads][2];
  Multipliers halves[2];

  template <size_t kQuad>
  LINNET_INLINE Word codes(size_t half) const {
    return quads[kQuad][half];
  }
  LINNET_INLINE const Multipliers& multipliers(size_t half) const { return halves[half]; }
};
static_assert(sizeof(UnpackedBlock) <= matmul_scratch_bytes(kBlockColumns));

// Adds one block's products to sums[token][half]. `x` is the first token's codes for this block.
template <int kBits, size_t kTokens, typename Block>
LINNET_INLINE void multiply_block(const Block& block, const uint8_t* x, const uint8_t* group_sums,
                                  size_t stride, Word (*sums)[2]) {
  // A lane of pmaddubsw is at most 2 * 127 * the largest code: eight fit 16 bits up to 4-bit codes, and four
  // at 5 bits. An 8-bit code is taken as two nibbles.
  constexpr size_t kChain = kBits == 5 ? 4 : 8, kSlices = kBits == 8 ? 2 : 1;
  const auto for_sums = [](const auto& body) LINNET_LAMBDA {
    unroll<2 * kTokens>([&](size_t i) LINNET_LAMBDA { body(i / 2, i % 2); });
  };
  unroll<kSlices * kBlockQuads / kChain>([&](auto pass) LINNET_LAMBDA {
    constexpr size_t kSlice = decltype(pass)::value % kSlices,
                     kFirst = decltype(pass)::value / kSlices * kChain;
    Pairs chains[kTokens][2];
    unroll<kChain>([&](auto link) LINNET_LAMBDA {
      constexpr size_t kQuad = kFirst + decltype(link)::value;
      Word codes[2] = {block.template codes<kQuad>(0), block.template codes<kQuad>(1)};
      if constexpr (kSlices == 2)
        unroll<2>([&](size_t half)
                      LINNET_LAMBDA { codes[half] = byte_field<4, 4 * kSlice, 0>(codes[half]); });
      for_sums([&](size_t t, size_t half) LINNET_LAMBDA {
        Pairs chain = S::multiply_bytes(codes[half], Word{} + load<uint32_t>(x + t * stride + 4 * kQuad));
        if constexpr (kQuad != kFirst) chain += chains[t][half];
        asm("" : "+x"(chain));  // Or g++ reorders the additions, and spills.
        chains[t][half] = chain;
      });
    });
    for_sums([&](size_t t, size_t half) LINNET_LAMBDA {
      const Pairs multiplier = kSlice == 1 ? Pairs{} + 16 : block.multipliers(half).group[kFirst / 8];
      sums[t][half] += S::multiply_pairs(chains[t][half], multiplier);
    });
  });
  for_sums([&](size_t t, size_t half) LINNET_LAMBDA {
    sums[t][half] += S::multiply_pairs(Pairs(Word{} + load<uint32_t>(group_sums + t * stride)),
                                       block.multipliers(half).offset);
  });
}

LINNET_INLINE void finish(const MatmulTile& tile, const uint8_t* panel, size_t unit, size_t token,
                          const Word* sums) {
  unroll<2>([&](size_t half) LINNET_LAMBDA { emit_sums<S>(tile, panel, unit, 8 * half, token, sums[half]); });
}

template <WeightType kType, size_t kTokens>
[[gnu::noinline]] void sweep_panel(const MatmulTile& tile, size_t unit, size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(columns);
  const uint8_t* input = tile.input + token * stride;
  Word sums[kTokens][2] = {};
  prefetch_ahead<64>(panel);
  for (size_t i = 0; i < columns / kBlockColumns; ++i) {
    const uint8_t* block = panel + kCoding<kType>.scale_bytes() + i * kCoding<kType>.block_bytes();
    prefetch_ahead<kCoding<kType>.block_bytes()>(block);
    multiply_block<kCoding<kType>.bits, kTokens>(PackedBlock<kType>{block},
                                                 input + Int8Row::kCodes + i * kBlockColumns,
                                                 input + Int8Row::group_sums(columns) + 4 * i, stride, sums);
  }
  unroll<kTokens>([&](size_t t) LINNET_LAMBDA { finish(tile, panel, unit, token + t, sums[t]); });
}

// For codes of kBits, which is 4 for all that chain alike.
template <int kBits, size_t kTokens>
[[gnu::noinline]] void multiply_unpacked(const MatmulTile& tile, const uint8_t* panel, size_t unit,
                                         size_t token) {
  const size_t columns = tile.columns, stride = tile.input_stride;
  const auto* blocks = reinterpret_cast<const UnpackedBlock*>(tile.scratch);
  const uint8_t* input = tile.input + token * stride;
  Word sums[kTokens][2] = {};
  for (size_t i = 0; i < columns / kBlockColumns; ++i) {
    multiply_block<kBits, kTokens>(blocks[i], input + Int8Row::kCodes + i * kBlockColumns,
                                   input + Int8Row::group_sums(columns) + 4 * i, stride, sums);
  }
  unroll<kTokens>([&](size_t t) LINNET_LAMBDA { finish(tile, panel, unit, token + t, sums[t]); });
}

template <WeightType kType>
void multiply_many(const MatmulTile& tile, size_t unit) {
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
  for (size_t i = 0; i < tile.columns / kBlockColumns; ++i) {
    const PackedBlock<kType> packed = {panel + kCoding<kType>.scale_bytes() +
                                       i * kCoding<kType>.block_bytes()};
    prefetch_ahead<kCoding<kType>.block_bytes()>(packed.block);
    UnpackedBlock& unpacked = reinterpret_cast<UnpackedBlock*>(tile.scratch)[i];
    unroll<2>([&](size_t half) LINNET_LAMBDA {
      unpacked.halves[half] = packed.multipliers(half);
      unroll<kBlockQuads>([&](auto quad) LINNET_LAMBDA {
        unpacked.quads[quad][half] = packed.template codes<decltype(quad)::value>(half);
      });
    });
  }
  in_pieces<kRegisterTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
    multiply_unpacked<greater(4, kCoding<kType>.bits), decltype(count)::value>(tile, panel, unit, token);
  });
}

template <WeightType kType>
struct Int8Matmul {
  static void run(const MatmulTile& tile) {
    if constexpr (kCoding<kType>.by_rows) {
      multiply_table<S, kType>(tile);
    } else {
      for (size_t unit = 0; unit < tile.units; ++unit) {
        if (tile.tokens > kSweepTokens) {
          multiply_many<kType>(tile, unit);
          continue;
        }
        // Tokens past those that fit in registers find the panel in the cache.
        in_pieces<kRegisterTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
          sweep_panel<kType, decltype(count)::value>(tile, unit, token);
        });
      }
    }
  }
};

}  // namespace
}  // namespace linnet::simd

linnet::Kernels linnet::avx2_kernels() {
  return simd::make_table<simd::Avx2, simd::Int8Matmul, simd::CodeDot, simd::GroupDot>("avx2");
}
