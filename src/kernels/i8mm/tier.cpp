// Armv8.6's int8 matrix product. smmla multiplies two tokens by two rows over eight columns, twice the work
// of an sdot. Both operands must be zipped into that shape, which pays only for several tokens.

#include "kernels/arm/gemm.h"
#include "kernels/arm/table.h"

namespace linnet::simd::arm {
namespace {

// Until `finish`, sums[t + half][v] is [tokens t, t + 1][rows 4 v + 2 half, + 1], for an even t.
struct Smmla {
  // From [4 rows][4 columns] twice, to [2 rows][8 columns] twice.
  LINNET_INLINE static void arrange(Int8s& first, Int8s& second) {
    const auto a = int32x4_t(first), b = int32x4_t(second);
    first = Int8s(vzip1q_s32(a, b));
    second = Int8s(vzip2q_s32(a, b));
  }

  // Swaps the upper half of `first` with the lower half of `second`.
  template <typename Vector>
  LINNET_INLINE static void transpose_halves(Vector& first, Vector& second) {
    const auto a = int64x2_t(first), b = int64x2_t(second);
    first = Vector(vzip1q_s64(a, b));
    second = Vector(vzip2q_s64(a, b));
  }

  template <size_t kTokens>
  LINNET_INLINE static void multiply(const uint8_t* weights, const uint8_t* x, size_t stride,
                                     GemmSums& sums) {
    constexpr size_t kPairs = divide_up(kTokens, 2);
    Int8s inputs[kPairs][2];
    unroll<kPairs>([&](size_t pair) LINNET_LAMBDA {
      // An odd token out is paired with itself.
      inputs[pair][0] = get<Int8s>(x + 2 * pair * stride);
      inputs[pair][1] = get<Int8s>(x + lesser(2 * pair + 1, kTokens - 1) * stride);
      transpose_halves(inputs[pair][0], inputs[pair][1]);
    });
    for_expanded_pairs(weights, [&](size_t step, const Int8s* rows) LINNET_LAMBDA {
      unroll<2 * kPairs>([&](size_t i) LINNET_LAMBDA {
        Sums& sum = sums[i][step % kPanelVectors];
        sum = vmmlaq_s32(sum, inputs[i / 2][step / kPanelVectors], rows[i % 2]);
        pin_sum(sum);
      });
    });
  }

  template <size_t kTokens>
  LINNET_INLINE static void finish(GemmSums& sums) {
    unroll<divide_up(kTokens, 2) * kPanelVectors>([&](size_t i) LINNET_LAMBDA {
      const size_t t = i / kPanelVectors * 2, v = i % kPanelVectors;
      transpose_halves(sums[t][v], sums[t + 1][v]);
    });
  }
};

// As many as sdot serves with one decoding of a panel.
constexpr size_t kMostSdotTokens = 4;

template <WeightType kType>
struct Int8Matmul {
  static void run(const MatmulTile& tile) {
    if constexpr (!kCoding<kType>.by_rows) {
      if (tile.tokens > kMostSdotTokens) return gemm<Smmla, kType>(tile);
    }
    sweep_by_sdot(kType, tile);
  }
};

}  // namespace
}  // namespace linnet::simd::arm

linnet::Kernels linnet::i8mm_kernels() {
  return simd::arm::extend_neon<simd::arm::Int8Matmul>("i8mm");
}
