// AVX-512 without VNNI. Only the products of panels are wider than AVX2's. They are sums of integers, so the
// two tiers give the same results.

#include "kernels/tiers.h"
#include "kernels/x86/avx512_vectors.h"
#include "kernels/x86/pair_matmul.h"

namespace linnet::simd {
namespace {

struct Avx512Bw : Avx512Vectors {
  static constexpr size_t kRegisterTokens = 4;

  LINNET_INLINE static Pairs pair_up(Word low, Word high) { return Pairs((low & 0xFFFF) | high << 16); }
  LINNET_INLINE static Pairs multiply_bytes(Word codes, Word x) {
    return Pairs(_mm512_maddubs_epi16(__m512i(codes), __m512i(x)));
  }
  LINNET_INLINE static Word multiply_pairs(Pairs a, Pairs b) {
    return Word(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }
};

}  // namespace
}  // namespace linnet::simd

linnet::Kernels linnet::avx512bw_kernels() {
  Kernels kernels = avx2_kernels();
  kernels.name = "avx512bw";
  simd::unroll<kUngroupedTypes>([&](auto index) LINNET_LAMBDA {
    constexpr auto kType = static_cast<WeightType>(decltype(index)::value);
    if constexpr (!kCoding<kType>.is_float() && !kCoding<kType>.by_rows)
      kernels.matmul_int8[index] = simd::PairMatmul<simd::Avx512Bw, kType>::run;
  });
  return kernels;
}
