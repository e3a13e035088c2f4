#pragma once

// NEON's traits for simd/. They need only Armv8.0, and all three Arm tiers share them.

#include <arm_neon.h>

#include "kernels/simd/vector.h"

namespace linnet::simd::arm {

// Makes g++ have a value in a register by this point. The little cores run in order, so the kernels load and
// decode ahead of use; left alone, g++ moves each step next to its use, and the core stalls. clang needs no
// such help, and would load everything again after each of these statements.
template <typename Vector>
LINNET_INLINE void pin([[maybe_unused]] Vector value) {
#ifndef __clang__
  asm volatile("" : : "w"(value));
#endif
}

// The same, for a sum that g++ would otherwise copy from register to register.
template <typename Vector>
LINNET_INLINE void pin_sum([[maybe_unused]] Vector& sum) {
#ifndef __clang__
  asm volatile("" : "+w"(sum));
#endif
}

struct Neon {
  static constexpr size_t kLanes = 4, kTileVectors = 4;
  using Float [[gnu::vector_size(16)]] = float;
  using Int [[gnu::vector_size(16)]] = int32_t;
  using Word [[gnu::vector_size(16)]] = uint32_t;

  LINNET_INLINE static Float fma(Float a, Float b, Float c) { return vfmaq_f32(c, a, b); }
  // These give NaN if either operand is NaN, where x86 gives the second operand. simd/ needs only that a
  // NaN in the second survives.
  LINNET_INLINE static Float min(Float a, Float b) { return vminq_f32(a, b); }
  LINNET_INLINE static Float max(Float a, Float b) { return vmaxq_f32(a, b); }
  LINNET_INLINE static Int round(Float x) { return vcvtnq_s32_f32(x); }
  LINNET_INLINE static Float load_halves(const uint8_t* at) { return vcvt_f32_f16(get<float16x4_t>(at)); }
  LINNET_INLINE static void store_halves(uint8_t* at, Float x) { put(at, vcvt_f16_f32(x)); }
  LINNET_INLINE static Int load_bytes(const uint8_t* at) {
    return Int(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(load<uint32_t>(at))))));
  }
  LINNET_INLINE static void store_bytes(uint8_t* at, Int x) {
    const int16x4_t shorts = vmovn_s32(x);
    put(at, int32x2_t(vmovn_s16(vcombine_s16(shorts, shorts)))[0]);
  }
  LINNET_INLINE static uint32_t lane_mask(Int x) { return vaddvq_u32(Word(x) & Word{1, 2, 4, 8}); }
  LINNET_INLINE static void load_early(float value) { pin(value); }
};

// Sums of one token and four rows, a lane each.
using Sums = int32x4_t;
// Four rows by four columns of weights, or 16 columns of one token.
using Int8s = int8x16_t;

// What the tiers' `Dot` for coded attention have in common.
struct SignedCodeDot {
  static constexpr size_t kRows = 6;
  LINNET_INLINE static constexpr int offset(int) { return 0; }
  LINNET_INLINE static Neon::Word look_up(Neon::Word table, Neon::Word indexes) {
    return Neon::Word(vqtbl1q_u8(uint8x16_t(table), uint8x16_t(indexes)));
  }
};

// The same for the grouped types.
struct SignedGroupDot {
  using S = Neon;
  static constexpr size_t kPanels = 1;
  static constexpr bool kSigned = true;
  LINNET_INLINE static Neon::Word look_up(Neon::Word table, Neon::Word indexes) {
    return SignedCodeDot::look_up(table, indexes);
  }
};

// The vectors of a quad.
inline constexpr size_t kPanelVectors = kPanelRows / Neon::kLanes;

template <typename Vector, size_t kCount>
struct Vectors {
  Vector at[kCount];

  LINNET_INLINE static Vectors load_now(const uint8_t* from) {
    Vectors loaded;
    unroll<kCount>([&](size_t i) LINNET_LAMBDA { loaded.at[i] = get<Vector>(from + sizeof(Vector) * i); });
    unroll<kCount>([&](size_t i) LINNET_LAMBDA { pin(loaded.at[i]); });
    return loaded;
  }
};

}  // namespace linnet::simd::arm
