// Armv8.2's dot product. sdot by lane multiplies four rows of a quad, just as they are stored, by four
// activations.

#include "kernels/arm/gemm.h"
#include "kernels/arm/table.h"
#include "kernels/simd/coded_attention.h"
#include "kernels/simd/grouped_matmul.h"

namespace linnet::simd::arm {
namespace {

struct Sdot {
  static constexpr size_t kRegisterTokens = 4;
  static constexpr size_t vectors(int, size_t tokens) { return tokens > 2 ? 2 : 4; }

  struct Part {
    Sums sums;
  };

  template <int kBits, size_t kQuad>
  LINNET_INLINE static void add(Part& part, Int8s levels, const uint8_t* x) {
    part.sums = vdotq_laneq_s32(part.sums, levels, get<Int8s>(x + kQuad / 4 * 16), kQuad % 4);
    pin(part.sums);
  }
  LINNET_INLINE static Sums total(Part part) { return part.sums; }
  LINNET_INLINE static int16x8_t short_totals(Part a, Part b) {
    return vuzp1q_s16(int16x8_t(a.sums), int16x8_t(b.sums));
  }
  LINNET_INLINE static Sums dot(Sums sums, Int8s a, Int8s b) { return vdotq_s32(sums, a, b); }

  LINNET_INLINE static void arrange(Int8s&, Int8s&) {}

  template <size_t kTokens>
  LINNET_INLINE static void multiply(const uint8_t* weights, const uint8_t* x, size_t stride,
                                     GemmSums& sums) {
    Int8s inputs[kTokens];
    unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
      inputs[t] = get<Int8s>(x + t * stride);
      pin(inputs[t]);
    });
    for_expanded_pairs(weights, [&](auto step, const Int8s* quads) LINNET_LAMBDA {
      constexpr size_t kStep = decltype(step)::value, kVector = kStep % kPanelVectors;
      unroll<2 * kTokens>([&](auto i) LINNET_LAMBDA {
        constexpr size_t kQuad = decltype(i)::value / kTokens, kToken = decltype(i)::value % kTokens;
        Sums& sum = sums[kToken][kVector];
        sum = vdotq_laneq_s32(sum, quads[kQuad], inputs[kToken], kStep / kPanelVectors * 2 + kQuad);
      });
    });
  }

  template <size_t kTokens>
  LINNET_INLINE static void finish(GemmSums&) {}
};

struct SdotCodeDot : SignedCodeDot {
  template <int kBits, size_t kQuad>
  LINNET_INLINE static Neon::Word add(Neon::Word sums, Neon::Word levels, const uint8_t* x) {
    return Neon::Word(vdotq_laneq_s32(Sums(sums), Int8s(levels), get<Int8s>(x + kQuad / 4 * 16), kQuad % 4));
  }
};

struct SdotGroupDot : SignedGroupDot {
  using Chain = Sums;
  static constexpr size_t kTokens = 3;
  LINNET_INLINE static constexpr size_t chain_quads(int) { return kGroupQuads; }

  template <bool, size_t kQuad, bool kStarts>
  LINNET_INLINE static void add(Chain& chain, Neon::Word codes, const uint8_t* x) {
    chain =
        vdotq_laneq_s32(kStarts ? Sums{} : chain, Int8s(codes), get<Int8s>(x + kQuad / 4 * 16), kQuad % 4);
    pin(chain);
  }
  LINNET_INLINE static Neon::Int total(Chain chain) { return chain; }
};

template <WeightType kType>
struct Int8Matmul {
  static void run(const MatmulTile& tile) {
    if constexpr (!kCoding<kType>.by_rows) {
      if (tile.tokens > kSweepTokens) return gemm<Sdot, kType>(tile);
    }
    sweep<Sdot, kType>(tile);
  }
};

}  // namespace

void attend_codes_by_sdot(const AttentionSpan& span) {
  CodedAttention<Neon, SdotCodeDot>::attend(span);
}

void add_grouped_by_sdot(Kernels& kernels) {
  for_grouped_types([&](auto index) LINNET_LAMBDA {
    kernels.matmul_int8[index] =
        grouped_by_int8<SdotGroupDot, static_cast<WeightType>(decltype(index)::value)>;
  });
}

void sweep_by_sdot(WeightType type, const MatmulTile& tile) {
  unroll<kUngroupedTypes>([&](auto index) LINNET_LAMBDA {
    constexpr auto kType = static_cast<WeightType>(decltype(index)::value);
    if constexpr (!kCoding<kType>.is_float()) {
      if (type == kType) sweep<Sdot, kType>(tile);
    }
  });
}

}  // namespace linnet::simd::arm

linnet::Kernels linnet::dotprod_kernels() {
  return simd::arm::extend_neon<simd::arm::Int8Matmul>("dotprod");
}
