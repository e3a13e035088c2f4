#pragma once

#include "kernels/simd/vector.h"
#include "kernels/tiers.h"

namespace linnet::simd::arm {

// The dotprod tier's sweep of the packed weights, its attention and its grouped products, which the i8mm tier
// also uses.
void sweep_by_sdot(WeightType type, const MatmulTile& tile);
void attend_codes_by_sdot(const AttentionSpan& span);
void add_grouped_by_sdot(Kernels& kernels);

// The neon tier with other int8 products, so that the library holds the float kernels only once. Inlined,
// because g++ before 14 would give each tier's copy the same weak symbol, and the linker would keep one.
template <template <WeightType> typename Int8Matmul>
LINNET_INLINE Kernels extend_neon(const char* name) {
  Kernels kernels = neon_kernels();
  kernels.name = name;
  kernels.attend_codes = attend_codes_by_sdot;
  add_grouped_by_sdot(kernels);
  unroll<kUngroupedTypes>([&](auto index) LINNET_LAMBDA {
    constexpr auto kType = static_cast<WeightType>(decltype(index)::value);
    if constexpr (!kCoding<kType>.is_float()) kernels.matmul_int8[index] = Int8Matmul<kType>::run;
  });
  return kernels;
}

}  // namespace linnet::simd::arm
