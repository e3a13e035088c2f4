#pragma once

// Scans that let the sampler and the quantiser choose without sorting.

#include "kernels/simd/vector.h"

namespace linnet::simd {

template <typename S>
bool bucket_maxima(const float* values, size_t count, size_t buckets, float* out) {
  using Float = typename S::Float;
  for (size_t i = 0; i < buckets; i += S::kLanes) put(out + i, splat<S>(-kInfinity));
  typename S::Int good = typename S::Int{} - 1;
  for (size_t first = 0; first < count; first += buckets) {
    const size_t length = lesser(buckets, count - first);
    for (size_t i = 0; i < length; i += S::kLanes) {
      const Float value = get_some<S>(values + first + i, length - i, -kInfinity);
      good &= value < kInfinity;
      put(out + i, S::max(value, get<Float>(out + i)));
    }
  }
  return S::lane_mask(~good) == 0;
}

template <typename S>
size_t select_at_least(const float* values, size_t count, float threshold, int32_t* indexes) {
  size_t found = 0, first = 0;
  for (; first + 64 <= count; first += 64) {
    uint64_t hits = 0;
    unroll<64 / S::kLanes>([&](size_t i) LINNET_LAMBDA {
      const auto value = get<typename S::Float>(values + first + i * S::kLanes);
      hits |= uint64_t{S::lane_mask(value >= threshold)} << (i * S::kLanes);
    });
    for (; hits != 0; hits &= hits - 1)
      indexes[found++] = static_cast<int32_t>(first) + __builtin_ctzll(hits);
  }
  for (; first < count; ++first) {
    if (values[first] >= threshold) indexes[found++] = static_cast<int32_t>(first);
  }
  return found;
}

template <typename S>
float sum_exp(const float* values, size_t count, float largest, float scale) {
  double total = 0;  // A float would drop the long tail once it held the peak.
  constexpr size_t kRun = lesser(256, 32 * S::kLanes);  // So the peak's lane drops at most 31 values.
  for (size_t first = 0; first < count; first += kRun) {
    typename S::Float sums = {};
    for (size_t i = first; i < lesser(first + kRun, count); i += S::kLanes) {
      sums += exp<S>((get_some<S>(values + i, count - i, -kInfinity) - largest) * scale);
    }
    total += lane_sum(sums);
  }
  return static_cast<float>(total);
}

template <typename S>
void search_scales(const ScaleSearch& search) {
  using Float = typename S::Float;
  const Coding coding = search.coding;
  const Float top_code = splat<S>(static_cast<float>((1 << coding.bits) - 1));
  const Float centre = splat<S>(static_cast<float>(coding.zero) / static_cast<float>(coding.step));
  for (size_t row = 0; row < kPanelRows; row += S::kLanes) {
    Float least = splat<S>(kInfinity), best = splat<S>(1);
    for (int stored = 0; stored < 1 << coding.sub_scale_bits; ++stored) {
      const int sub_scale = coding.lowest_sub_scale + stored;
      if (sub_scale == 0) continue;
      const Float spacing = get<Float>(search.row_scales + row) * static_cast<float>(sub_scale * coding.step);
      const Float inverse = 1.0f / spacing;
      Float error = {};
      for (size_t column = 0; column < search.columns; ++column) {
        const Float exact = S::fma(get<Float>(search.values + column * kPanelRows + row), inverse, centre);
        const Float miss = exact - ((S::min(S::max(exact, Float{}), top_code) + 0x1p23f) - 0x1p23f);
        error = S::fma(miss * search.importance[column], miss, error);
      }
      error = error * spacing * spacing;
      best = error < least ? splat<S>(static_cast<float>(sub_scale)) : best;
      least = error < least ? error : least;
    }
    put(search.sub_scales + row, best);
    put(search.errors + row, get<Float>(search.errors + row) + least);
  }
}

}  // namespace linnet::simd
