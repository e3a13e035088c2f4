// AVX2 with FMA and F16C. A quad is two registers.

#include <immintrin.h>

#include "kernels/simd/table.h"
#include "kernels/tiers.h"
#include "kernels/x86/pair_matmul.h"

namespace linnet::simd {
namespace {

struct Avx2 {
  static constexpr size_t kLanes = 8, kTileVectors = 2, kRegisterTokens = 4;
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

  LINNET_INLINE static Pairs pair_up(Word low, Word high) {
    return Pairs(_mm256_blend_epi16(__m256i(low), __m256i(high << 16), 0xAA));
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

template <WeightType kType>
using Int8Matmul = PairMatmul<Avx2, kType>;

}  // namespace
}  // namespace linnet::simd

linnet::Kernels linnet::avx2_kernels() {
  return simd::make_table<simd::Avx2, simd::Int8Matmul, simd::CodeDot, simd::GroupDot>("avx2");
}
