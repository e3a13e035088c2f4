#pragma once

#include "kernels/simd/activations.h"
#include "kernels/simd/attention.h"
#include "kernels/simd/blake2b.h"
#include "kernels/simd/coded_attention.h"
#include "kernels/simd/compression.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/float_matmul.h"
#include "kernels/simd/grouped_matmul.h"
#include "kernels/simd/recurrence.h"
#include "kernels/simd/selection.h"

namespace linnet::simd {

// A tier's table: this folder's kernels over S, and the tier's own Int8Matmul<type>::run, Dot for attention
// and GroupDot for grouped types.
template <typename S, template <WeightType> typename Int8Matmul, typename Dot, typename GroupDot>
Kernels make_table(const char* name) {
  Kernels kernels = {
      .name = name,
      .transform = transform<S>,
      .quantize = quantize<S>,
      .quantize_groups = quantize_groups<S>,
      .normalise = normalise<S>,
      .soft_cap = soft_cap<S>,
      .convolve = convolve<S>,
      .delta_rule = delta_rule<S>,
      .multiply_halves = multiply<S, true>,
      .scale = scale<S>,
      .scale_add = scale_add<S>,
      .rope = rope<S>,
      .rotate_head = rotate_head<S>,
      .subtract_halves = subtract_halves<S>,
      .cache_store = {cache_store<S, CacheKind::kF32>, cache_store<S, CacheKind::kF16>},
      .attend = {attend<S, CacheKind::kF32>, attend<S, CacheKind::kF16>},
      .compress_tile = compress_tile<S>,
      .attend_codes = CodedAttention<S, Dot>::attend,
      .bucket_maxima = bucket_maxima<S>,
      .select_at_least = select_at_least<S>,
      .sum_exp = sum_exp<S>,
      .search_scales = search_scales<S>,
  };
  unroll<kActivations>([&](auto index) LINNET_LAMBDA {
    kernels.gate[index] = gate<S, static_cast<Activation>(decltype(index)::value)>;
  });
  unroll<kUngroupedTypes>([&](auto index) LINNET_LAMBDA {
    constexpr auto kType = static_cast<WeightType>(decltype(index)::value);
    kernels.matmul_float[index] = matmul_float<S, kType>;
    if constexpr (!kCoding<kType>.is_float()) kernels.matmul_int8[index] = Int8Matmul<kType>::run;
  });
  for_grouped_types([&](auto index) LINNET_LAMBDA {
    constexpr auto kType = static_cast<WeightType>(decltype(index)::value);
    kernels.matmul_float[index] = grouped_by_floats<GroupDot, kType>;
    kernels.matmul_int8[index] = grouped_by_int8<GroupDot, kType>;
  });
  if constexpr (requires { typename S::Long; }) {
    kernels.hash_lanes = Blake2bLanes<S>::kLanes;
    kernels.hash_messages = Blake2bLanes<S>::hash;
  }
  return kernels;
}

}  // namespace linnet::simd
