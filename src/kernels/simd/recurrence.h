#pragma once

#include "kernels/simd/vector.h"

namespace linnet::simd {

template <typename S>
void convolve(const Convolution& how, size_t count, float* out) {
  for (size_t i = 0; i < count; i += S::kLanes) {
    auto sum = how.bias ? get_some<S>(how.bias + 4 * i, count - i) : typename S::Float{};
    for (size_t tap = 0; tap < how.length; ++tap) {
      sum = S::fma(get_some<S>(how.taps + 4 * (tap * how.tap_stride + i), count - i),
                   get_some<S>(how.rows[tap] + i, count - i), sum);
    }
    put_some<S>(out + i, count - i, sum);
  }
}

// One pass over the state serves a token: as it writes the new state, it reads it for this token's query and
// for the next token's key. Those sums run in the order of the rows, wherever a batch begins.
template <typename S>
void delta_rule(const DeltaStrip& strip) {
  using Float = typename S::Float;
  constexpr size_t kColumns = DeltaStrip::kColumns, kVectors = kColumns / S::kLanes;
  float* const state = strip.state;
  const size_t rows = strip.key_size;
  Float recalled[kVectors] = {};
  for (size_t row = 0; row < rows; ++row) {
    unroll<kVectors>([&](size_t v) LINNET_LAMBDA {
      recalled[v] =
          S::fma(get<Float>(state + row * kColumns + v * S::kLanes), splat<S>(strip.keys[row]), recalled[v]);
    });
  }
  for (size_t token = 0; token < strip.tokens; ++token) {
    const float* query = strip.queries + token * strip.key_stride;
    const float* key = strip.keys + token * strip.key_stride;
    const float* next_key = token + 1 < strip.tokens ? key + strip.key_stride : key;
    const Float decay = splat<S>(strip.decays[token]);
    Float change[kVectors], out[kVectors] = {};
    unroll<kVectors>([&](size_t v) LINNET_LAMBDA {
      const size_t at = lesser(v * S::kLanes, strip.columns);
      const Float value = get_some<S>(strip.values + token * strip.value_stride + at, strip.columns - at);
      change[v] = (value - decay * recalled[v]) * strip.strengths[token];
      recalled[v] = Float{};
    });
    for (size_t row = 0; row < rows; ++row) {
      const Float k = splat<S>(key[row]), q = splat<S>(query[row]), next = splat<S>(next_key[row]);
      unroll<kVectors>([&](size_t v) LINNET_LAMBDA {
        float* at = state + row * kColumns + v * S::kLanes;
        const Float cell = S::fma(k, change[v], get<Float>(at) * decay);
        put(at, cell);
        out[v] = S::fma(cell, q, out[v]);
        recalled[v] = S::fma(cell, next, recalled[v]);
      });
    }
    unroll<kVectors>([&](size_t v) LINNET_LAMBDA {
      const size_t at = lesser(v * S::kLanes, strip.columns);
      put_some<S>(strip.out + token * strip.out_stride + at, strip.columns - at, out[v]);
    });
  }
}

}  // namespace linnet::simd
