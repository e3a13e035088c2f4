// Armv8.0. smull and smlal multiply levels by activations and chain the products in 16 bits.
//
// There is no GEMM: expanded weights could chain only two products where packed ones chain eight, and the
// extra widening would cost as much as decoding the panel again for each pair of tokens.

#include "kernels/arm/sweep.h"
#include "kernels/simd/table.h"
#include "kernels/tiers.h"

namespace linnet::simd::arm {
namespace {

struct Smlal {
  static constexpr size_t kRegisterTokens = 2;
  static constexpr size_t vectors(int bits, size_t tokens) { return bits == 8 && tokens > 1 ? 2 : 4; }

  struct Part {
    Sums base;
    int16x8_t chains[2];  // [2 rows][4 columns] each.
    int32x4_t pairs[2];   // [2 rows][2 pairs of columns] each.
  };

  template <int kBits, size_t kQuad>
  LINNET_INLINE static void add(Part& part, Int8s levels, const uint8_t* x) {
    // Activations lie within 127, so 16 bits hold eight products with 31, or two with -128.
    constexpr size_t kChain = kBits == 8 ? 2 : 8;
    const auto quads = get<int32x4_t>(x + kQuad / 4 * 16);
    const auto quad = Int8s(vdupq_laneq_s32(quads, kQuad % 4));
    if constexpr (kQuad % kChain == 0) {
      part.chains[0] = vmull_s8(vget_low_s8(levels), vget_low_s8(quad));
      part.chains[1] = vmull_high_s8(levels, quad);
    } else {
      part.chains[0] = vmlal_s8(part.chains[0], vget_low_s8(levels), vget_low_s8(quad));
      part.chains[1] = vmlal_high_s8(part.chains[1], levels, quad);
    }
    unroll<2>([&](size_t i) LINNET_LAMBDA {
      pin(part.chains[i]);
      if constexpr (kQuad % kChain == kChain - 1) {
        part.pairs[i] =
            kQuad < kChain ? vpaddlq_s16(part.chains[i]) : vpadalq_s16(part.pairs[i], part.chains[i]);
        if constexpr (kChain < kGroupQuads) pin(part.pairs[i]);
      }
    });
  }

  LINNET_INLINE static Sums total(const Part& part) {
    return part.base + vpaddq_s32(part.pairs[0], part.pairs[1]);
  }

  LINNET_INLINE static int16x8_t short_totals(const Part& a, const Part& b) {
    return vaddq_s16(vuzp1q_s16(int16x8_t(a.base), int16x8_t(b.base)),
                     vpaddq_s16(vpaddq_s16(a.chains[0], a.chains[1]), vpaddq_s16(b.chains[0], b.chains[1])));
  }

  LINNET_INLINE static Sums dot(Sums sums, Int8s a, Int8s b) {
    return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
  }
};

struct SmlalCodeDot : SignedCodeDot {
  template <int kBits, size_t kQuad>
  LINNET_INLINE static Neon::Word add(Neon::Word sums, Neon::Word levels, const uint8_t* x) {
    const auto four = Int8s(vdupq_laneq_s32(get<int32x4_t>(x + kQuad / 4 * 16), kQuad % 4));
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(Int8s(levels)), vget_low_s8(four)),
                                       vmull_high_s8(Int8s(levels), four));
    Sums total = vpadalq_s16(Sums(sums), pairs);
    pin_sum(total);
    return Neon::Word(total);
  }
};

struct SmlalGroupDot : SignedGroupDot {
  static constexpr size_t kTokens = 2;
  LINNET_INLINE static constexpr size_t chain_quads(int bits) { return bits == 8 ? 2 : 256 >> bits; }

  struct Chain {
    int16x8_t low, high;  // [2 rows][4 columns] each.
  };

  template <bool, size_t kQuad, bool kStarts>
  LINNET_INLINE static void add(Chain& chain, Neon::Word codes, const uint8_t* x) {
    const auto four = Int8s(vdupq_laneq_s32(get<int32x4_t>(x + kQuad / 4 * 16), kQuad % 4)),
               levels = Int8s(codes);
    if constexpr (kStarts) {
      chain = {vmull_s8(vget_low_s8(levels), vget_low_s8(four)), vmull_high_s8(levels, four)};
    } else {
      chain = {vmlal_s8(chain.low, vget_low_s8(levels), vget_low_s8(four)),
               vmlal_high_s8(chain.high, levels, four)};
    }
    pin(chain.low);
    pin(chain.high);
  }
  LINNET_INLINE static Neon::Int total(Chain chain) {
    return vpaddq_s32(vpaddlq_s16(chain.low), vpaddlq_s16(chain.high));
  }
};

template <WeightType kType>
struct Int8Matmul {
  static void run(const MatmulTile& tile) { sweep<Smlal, kType>(tile); }
};

}  // namespace
}  // namespace linnet::simd::arm

linnet::Kernels linnet::neon_kernels() {
  return simd::make_table<simd::arm::Neon, simd::arm::Int8Matmul, simd::arm::SmlalCodeDot,
                          simd::arm::SmlalGroupDot>("neon");
}
