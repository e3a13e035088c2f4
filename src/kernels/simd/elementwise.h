#pragma once

#include "kernels/simd/vector.h"

namespace linnet::simd {

template <typename S, size_t kDistance = 1>
LINNET_INLINE void rotate_block(typename S::Float* block) {
  using Float = typename S::Float;
  unroll<kBlockColumns / S::kLanes>([&](auto i) LINNET_LAMBDA {
    if constexpr (kDistance == kBlockColumns) {
      block[i] *= 0.125f;
    } else if constexpr (kDistance < S::kLanes) {
      const Float signs = (lane_indexes<S>() & int{kDistance}) == 0 ? splat<S>(1) : splat<S>(-1);
      block[i] = S::fma(block[i], signs, swap_lanes<kDistance>(block[i]));
    } else if constexpr ((i.value & kDistance / S::kLanes) == 0) {
      const Float a = block[i], b = block[i + kDistance / S::kLanes];
      block[i] = a + b;
      block[i + kDistance / S::kLanes] = a - b;
    }
  });
  if constexpr (kDistance < kBlockColumns) rotate_block<S, 2 * kDistance>(block);
}

template <typename S>
void transform(const float* in, size_t count, const InputTransform& how, float* out) {
  using Float = typename S::Float;
  constexpr size_t kVectors = kBlockColumns / S::kLanes;
  // Calls body(first, fetch) for each block, where fetch(floats, i) is vector i of the block, zero-padded.
  const auto for_blocks = [&](const auto& body) LINNET_LAMBDA {
    size_t first = 0;
    for (; first + kBlockColumns <= count; first += kBlockColumns) {
      body(first, [&](const void* floats, size_t i) LINNET_LAMBDA {
        return get<Float>(static_cast<const uint8_t*>(floats) + 4 * (first + i * S::kLanes));
      });
    }
    if (first == count) return;
    body(first, [&](const void* floats, size_t i) {
      const size_t at = lesser(first + i * S::kLanes, count);
      return get_some<S>(static_cast<const uint8_t*>(floats) + 4 * at, count - at);
    });
  };

  float factor = 1;
  if (how.normalise) {
    Float squares[4] = {};
    for_blocks([&](size_t, const auto& fetch) LINNET_LAMBDA {
      unroll<kVectors>([&](size_t i) LINNET_LAMBDA {
        const Float value = fetch(in, i);
        squares[i % 4] = S::fma(value, value, squares[i % 4]);
      });
    });
    const float sum = lane_sum((squares[0] + squares[1]) + (squares[2] + squares[3]));
    factor = 1 / __builtin_sqrtf(sum / static_cast<float>(count) + how.epsilon);
  }
  for_blocks([&](size_t first, const auto& fetch) LINNET_LAMBDA {
    Float block[kVectors];
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA { block[i] = fetch(in, i) * factor; });
    if (how.gain) unroll<kVectors>([&](size_t i) LINNET_LAMBDA { block[i] *= fetch(how.gain, i); });
    if (how.shift) unroll<kVectors>([&](size_t i) LINNET_LAMBDA { block[i] -= fetch(how.shift, i); });
    if (how.rotate) rotate_block<S>(block);
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA { put(out + first + i * S::kLanes, block[i]); });
  });
}

template <typename S>
void quantize(const float* in, size_t columns, uint8_t* row) {
  using Int = typename S::Int;
  Int magnitudes = {};  // Compared as integers, NaN is the largest of all.
  for (size_t i = 0; i < columns; i += S::kLanes) {
    const Int bits = get<Int>(in + i) & 0x7FFFFFFF;
    magnitudes = bits > magnitudes ? bits : magnitudes;
  }
  const auto largest = __builtin_bit_cast(float, lane_max(magnitudes));
  const bool usable = largest > 1e-30f && largest < kInfinity;
  const float factor = usable ? 127 / largest : 0;
  int32_t total = 0;
  for (size_t group = 0; group < columns / kGroupColumns; ++group) {
    Int sums = {};
    unroll<kGroupColumns / S::kLanes>([&](size_t i) LINNET_LAMBDA {
      const size_t at = group * kGroupColumns + i * S::kLanes;
      const Int codes = usable ? S::round(get<typename S::Float>(in + at) * factor) : Int{};
      S::store_bytes(row + Int8Row::kCodes + at, codes);
      sums += codes;
    });
    const int32_t sum = lane_sum(sums);
    store(row + Int8Row::group_sums(columns) + 2 * group, static_cast<int16_t>(sum));
    total += sum;
  }
  store(row + Int8Row::kScale, largest / 127);
  store(row + Int8Row::kSum, total);
}

template <typename S>
void silu_gate(const float* gate, const float* up, size_t count, float* out) {
  using Float = typename S::Float;
  for (size_t i = 0; i < count; i += S::kLanes) {
    const Float x = get<Float>(gate + i);
    put(out + i, x / (1.0f + exp<S>(-x)) * get<Float>(up + i));
  }
}

template <typename S>
void scale(const float* in, float factor, size_t count, float* out) {
  for (size_t i = 0; i < count; i += S::kLanes)
    put_some<S>(out + i, count - i, get_some<S>(in + i, count - i) * factor);
}

template <typename S>
void scale_add(float* y, float a, const uint8_t* x, float b, size_t count) {
  for (size_t i = 0; i < count; i += S::kLanes) {
    put_some<S>(y + i, count - i, a * get_some<S>(y + i, count - i) + b * get_some<S>(x + 4 * i, count - i));
  }
}

template <typename S>
void rope(const float* in, size_t head_size, const float* angles, size_t pairs, float factor, float* out) {
  for (size_t i = 0; i < pairs; i += S::kLanes) {
    const size_t left = pairs - i;
    const auto cosine = get_some<S>(angles + i, left), sine = get_some<S>(angles + pairs + i, left);
    const auto a = get_some<S>(in + i, left), b = get_some<S>(in + pairs + i, left);
    put_some<S>(out + i, left, (a * cosine - b * sine) * factor);
    put_some<S>(out + pairs + i, left, (b * cosine + a * sine) * factor);
  }
  scale<S>(in + 2 * pairs, factor, head_size - 2 * pairs, out + 2 * pairs);
}

}  // namespace linnet::simd
