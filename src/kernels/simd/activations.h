#pragma once

#include "kernels/simd/vector.h"

namespace linnet::simd {

template <typename S>
LINNET_INLINE typename S::Float capped(typename S::Float x, float cap) {
  return cap - 2 * cap / (exp<S>(x * (2 / cap)) + 1.0f);
}

// The share of a Gaussian below x, to 1e-7, by formula 7.1.26 of Abramowitz and Stegun.
template <typename S>
LINNET_INLINE typename S::Float gaussian_share(typename S::Float x) {
  using Float = typename S::Float;
  const Float z = (x < 0.0f ? -x : x) * 0.70710678f, t = 1.0f / S::fma(z, splat<S>(0.3275911f), splat<S>(1));
  constexpr float kTerms[] = {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f};
  Float series = splat<S>(1.061405429f);
  unroll<4>([&](size_t term) LINNET_LAMBDA { series = S::fma(series, t, splat<S>(kTerms[term])); });
  const Float tail = series * t * exp<S>(-z * z) * 0.5f;
  return x < 0.0f ? tail : 1.0f - tail;
}

template <typename S, Activation kKind>
LINNET_INLINE typename S::Float activate(typename S::Float x) {
  using Float = typename S::Float;
  if constexpr (kKind == Activation::kSilu) return x / (1.0f + exp<S>(-x));
  if constexpr (kKind == Activation::kGelu) return x * gaussian_share<S>(x);
  if constexpr (kKind == Activation::kGeluTanh)
    return x / (1.0f + exp<S>(x * S::fma(x * x, splat<S>(-0.07135481627f), splat<S>(-1.595769122f))));
  if constexpr (kKind == Activation::kReluSquared) return x < 0.0f ? Float{} : x * x;
  if constexpr (kKind == Activation::kSigmoid) return 1.0f / (1.0f + exp<S>(-x));
  return x;
}

template <typename S, Activation kKind>
void gate(const float* gates, const float* values, size_t count, float* out) {
  for (size_t i = 0; i < count; i += S::kLanes) {
    const auto active = activate<S, kKind>(get_some<S>(gates + i, count - i));
    put_some<S>(out + i, count - i, values ? active * get_some<S>(values + i, count - i) : active);
  }
}

template <typename S>
void soft_cap(float* values, size_t count, float cap) {
  for (size_t i = 0; i < count; i += S::kLanes)
    put_some<S>(values + i, count - i, capped<S>(get_some<S>(values + i, count - i), cap));
}

template <typename S>
void normalise(const float* in, size_t count, const Normalisation& how, float* out) {
  using Float = typename S::Float;
  Float sums = {}, squares = {};
  for (size_t i = 0; how.centre && i < count; i += S::kLanes) sums += get_some<S>(in + i, count - i);
  const float mean = how.centre ? lane_sum(sums) / static_cast<float>(count) : 0;
  const auto centred = [&](size_t i) LINNET_LAMBDA { return get_some<S>(in + i, count - i, mean) - mean; };
  for (size_t i = 0; i < count; i += S::kLanes) squares = S::fma(centred(i), centred(i), squares);
  const float factor = 1 / __builtin_sqrtf(lane_sum(squares) / static_cast<float>(count) + how.epsilon);
  for (size_t i = 0; i < count; i += S::kLanes) {
    Float value = centred(i) * factor;
    if (how.gain) value *= get_some<S>(how.gain + 4 * i, count - i);
    if (how.bias) value += get_some<S>(how.bias + 4 * i, count - i);
    if (how.accumulate) value += get_some<S>(out + i, count - i);
    put_some<S>(out + i, count - i, value * how.scale);
  }
}

}  // namespace linnet::simd
