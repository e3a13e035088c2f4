#pragma once

#include "kernels/simd/vector.h"

namespace linnet::simd {

// The Walsh-Hadamard transform of kSize floats, which multiplies their length by sqrt(kSize).
template <typename S, size_t kSize, size_t kDistance = 1>
LINNET_INLINE void hadamard(typename S::Float* block) {
  using Float = typename S::Float;
  unroll<kSize / S::kLanes>([&](auto i) LINNET_LAMBDA {
    if constexpr (kDistance < S::kLanes) {
      const Float signs = (lane_indexes<S>() & int{kDistance}) == 0 ? splat<S>(1) : splat<S>(-1);
      block[i] = S::fma(block[i], signs, swap_lanes<kDistance>(block[i]));
    } else if constexpr ((i.value & kDistance / S::kLanes) == 0) {
      const Float a = block[i], b = block[i + kDistance / S::kLanes];
      block[i] = a + b;
      block[i + kDistance / S::kLanes] = a - b;
    }
  });
  if constexpr (2 * kDistance < kSize) hadamard<S, kSize, 2 * kDistance>(block);
}

// `blocks` is a Constant for the common head sizes, whose vectors then stay in registers.
template <typename S, size_t kMostBlocks, typename Count>
LINNET_INLINE void rotate_blocks(const float* in, size_t count, const HeadRotation& how, Count blocks,
                                 float* out) {
  using Float = typename S::Float;
  constexpr size_t kVectors = HeadRotation::kBlock / S::kLanes;
  const auto for_blocks = [&](const auto& body) LINNET_LAMBDA {
    if constexpr (requires { Count::value; }) {
      unroll<Count::value>(body);
    } else {
      for (size_t block = 0; block < blocks; ++block) body(block);
    }
  };
  const auto for_vectors = [&](const auto& body) LINNET_LAMBDA {
    for_blocks([&](size_t block) LINNET_LAMBDA {
      unroll<kVectors>([&](size_t i) LINNET_LAMBDA { body(block * kVectors + i); });
    });
  };
  const auto fetch = [&](const void* floats, size_t i) LINNET_LAMBDA {
    if constexpr (requires { Count::value; })
      return get<Float>(static_cast<const uint8_t*>(floats) + i * sizeof(Float));
    const size_t at = lesser(i * S::kLanes, count);
    return get_some<S>(static_cast<const uint8_t*>(floats) + 4 * at, count - at);
  };
  Float values[kMostBlocks * kVectors], turned[kMostBlocks * kVectors];
  for_vectors([&](size_t i) LINNET_LAMBDA { values[i] = fetch(in, i); });
  if (how.gain) for_vectors([&](size_t i) LINNET_LAMBDA { values[i] *= fetch(how.gain, i); });
  for (size_t round = 0; round < 2; ++round) {
    const float* signs = how.signs + (how.inverse ? 1 - round : round) * blocks * HeadRotation::kBlock;
    const auto flip = [&](size_t i) LINNET_LAMBDA { values[i] *= get<Float>(signs + i * S::kLanes); };
    if (!how.inverse) for_vectors(flip);
    for_blocks([&](size_t block)
                   LINNET_LAMBDA { hadamard<S, HeadRotation::kBlock>(values + block * kVectors); });
    for_vectors([&](size_t i) LINNET_LAMBDA { turned[i] = values[i]; });
    for_vectors([&](size_t i) LINNET_LAMBDA {
      Float sum = {};
      for_blocks([&](size_t other) LINNET_LAMBDA {
        sum = S::fma(turned[other * kVectors + i % kVectors],
                     splat<S>(how.mixer[i / kVectors * blocks + other]), sum);
      });
      values[i] = sum;
    });
    if (how.inverse) for_vectors(flip);
  }
  for_vectors([&](size_t i) LINNET_LAMBDA { put(out + i * S::kLanes, values[i]); });
}

template <typename S>
void rotate_head(const float* in, size_t count, const HeadRotation& how, float* out) {
  constexpr size_t kBlock = HeadRotation::kBlock;
  if (count == 2 * kBlock) return rotate_blocks<S, 2>(in, count, how, Constant<2>(), out);
  if (count == 4 * kBlock) return rotate_blocks<S, 4>(in, count, how, Constant<4>(), out);
  rotate_blocks<S, kMaxHeadSize / kBlock>(in, count, how, divide_up(count, kBlock), out);
}

template <typename S>
void subtract_halves(const float* in, const uint8_t* halves, size_t count, float* out) {
  for (size_t i = 0; i < count; i += S::kLanes)
    put(out + i, get<typename S::Float>(in + i) - S::load_halves(halves + 2 * i));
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
    if (how.rotate) {
      hadamard<S, kBlockColumns>(block);
      unroll<kVectors>([&](size_t i) LINNET_LAMBDA { block[i] *= 0.125f; });
    }
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA { put(out + first + i * S::kLanes, block[i]); });
  });
}

template <typename S>
LINNET_INLINE void quantize_inline(const float* in, size_t columns, uint8_t* row) {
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
void quantize(const float* in, size_t columns, uint8_t* row) {
  quantize_inline<S>(in, columns, row);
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
