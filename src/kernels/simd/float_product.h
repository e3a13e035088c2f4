#pragma once

#include "kernels/simd/vector.h"

namespace linnet::simd {

template <typename S, bool kHalves, size_t kRows, size_t kVectors>
[[gnu::noinline]] void multiply_registers(const FloatProduct& product, size_t first_column) {
  using Float = typename S::Float;
  constexpr size_t kElement = kHalves ? 2 : 4;
  const auto for_sums = [&](const auto& body) LINNET_LAMBDA {
    unroll<kRows * kVectors>([&](size_t i) LINNET_LAMBDA {
      body(i, product.out + i / kVectors * product.out_stride + first_column + i % kVectors * S::kLanes);
    });
  };
  Float sums[kRows * kVectors];
  for_sums([&](size_t i, float* out) LINNET_LAMBDA { sums[i] = product.resume ? get<Float>(out) : Float{}; });
  // Addresses are worked out here because g++ for Arm would otherwise do it in every step.
  const float* left[kRows];
  unroll<kRows>([&](size_t row) LINNET_LAMBDA { left[row] = product.left + row * product.left_stride; });
  const size_t right_bytes = product.right_stride * kElement;
  for (size_t k = 0, offset = first_column * kElement; k < product.depth; ++k, offset += right_bytes) {
    Float values[kVectors];
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA {
      const uint8_t* at = product.right + offset + i * S::kLanes * kElement;
      values[i] = kHalves ? S::load_halves(at) : get<Float>(at);
    });
    unroll<kRows>([&](size_t row) LINNET_LAMBDA {
      if constexpr (requires { S::load_early(0.0f); }) S::load_early(left[lesser(row + 1, kRows - 1)][k]);
      const Float factor = splat<S>(left[row][k]);
      unroll<kVectors>([&](size_t i) LINNET_LAMBDA {
        sums[row * kVectors + i] = S::fma(factor, values[i], sums[row * kVectors + i]);
      });
    });
  }
  for_sums([&](size_t i, float* out) LINNET_LAMBDA { put(out, sums[i]); });
}

template <typename S, bool kHalves>
void multiply(const FloatProduct& product) {
  constexpr size_t kPerSixteen = 16 / S::kLanes;
  with_constant<kProductRows>(product.rows, [&](auto rows) LINNET_LAMBDA {
    in_pieces<S::kTileVectors / kPerSixteen>(
        product.columns / 16, [&](size_t first, auto count) LINNET_LAMBDA {
          multiply_registers<S, kHalves, decltype(rows)::value, decltype(count)::value * kPerSixteen>(
              product, 16 * first);
        });
  });
}

}  // namespace linnet::simd
