#pragma once

// g++ 12 mistakes the "undefined" operands in its own intrinsics for uninitialised variables.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/simd/vector.h"

namespace linnet::simd {

// The traits that both AVX-512 tiers have.
struct Avx512Vectors {
  static constexpr size_t kLanes = 16, kTileVectors = 4;
  using Float [[gnu::vector_size(64)]] = float;
  using Int [[gnu::vector_size(64)]] = int32_t;
  using Word [[gnu::vector_size(64)]] = uint32_t;
  using Pairs [[gnu::vector_size(64)]] = uint16_t;
  using Long [[gnu::vector_size(64)]] = uint64_t;

  LINNET_INLINE static Float fma(Float a, Float b, Float c) { return _mm512_fmadd_ps(a, b, c); }
  LINNET_INLINE static Float min(Float a, Float b) { return _mm512_min_ps(a, b); }
  LINNET_INLINE static Float max(Float a, Float b) { return _mm512_max_ps(a, b); }
  LINNET_INLINE static Int round(Float x) { return Int(_mm512_cvtps_epi32(x)); }
  LINNET_INLINE static Float load_halves(const uint8_t* at) { return _mm512_cvtph_ps(get<__m256i>(at)); }
  LINNET_INLINE static void store_halves(uint8_t* at, Float x) {
    put(at, _mm512_maskz_cvtps_ph(0xFFFF, x, 0));
  }
  LINNET_INLINE static Int load_bytes(const uint8_t* at) {
    return Int(_mm512_cvtepu8_epi32(get<__m128i>(at)));
  }
  LINNET_INLINE static void store_bytes(uint8_t* at, Int x) { put(at, _mm512_cvtepi32_epi8(__m512i(x))); }
  template <size_t kBytes>
  LINNET_INLINE static Word load_repeated(const uint8_t* at) {
    return Word(kBytes == 16 ? _mm512_broadcast_i32x4(get<__m128i>(at))
                             : _mm512_broadcast_i32x8(get<__m256i>(at)));
  }
  LINNET_INLINE static uint32_t lane_mask(Int x) { return _mm512_movepi32_mask(__m512i(x)); }
  template <int kBits>
  LINNET_INLINE static Long rotate_right(Long x) {
    return x >> kBits | x << (64 - kBits);
  }
};

}  // namespace linnet::simd
