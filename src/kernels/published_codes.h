#pragma once

// Three published ways to code a rotated vector, written to be read and not to be fast:
//   kTurbo  TurboQuant's MSE form (arXiv 2504.19874): the vector's rms, and a Gaussian code for each value
//   kQjl    its inner-product form: that with a bit less, and the signs of a projection of what is left
//           (QJL, arXiv 2406.03482)
//   kPolar  PolarQuant (arXiv 2502.02617): for each 16 values, a radius and a tree of 15 angles

#include <vector>

#include "kernels/cache_layout.h"

namespace linnet {

struct PublishedCode {
  CacheKind kind;
  int bits;
  size_t width;
  const float* projection;  // For kQjl: qjl_projection(width).

  // Values are summed, not multiplied by a query, so kQjl keeps them in the MSE form.
  static PublishedCode of_keys(CacheType type, size_t width, const float* projection) {
    return {type.kind, type.key_bits, width, projection};
  }
  static PublishedCode of_values(CacheType type, size_t width) {
    return {type.kind == CacheKind::kQjl ? CacheKind::kTurbo : type.kind, type.value_bits, width, nullptr};
  }

  size_t bytes() const;
  void encode(const float* vector, uint8_t* record) const;
  void decode(const uint8_t* record, float* vector) const;
};

// sums += factor * values. `width` is a multiple of 4, which lets any compiler use vectors.
inline void add_scaled(float* __restrict sums, float factor, const float* __restrict values, size_t width) {
  for (size_t first = 0; first < width; first += 4) {
    for (size_t i = 0; i < 4; ++i) sums[first + i] += factor * values[first + i];
  }
}

// A tile holds a key's record and then its value's, token after token.
size_t published_token_bytes(CacheType type, size_t width);

// [width][width] standard normal numbers, always the same.
std::vector<float> qjl_projection(size_t width);

}  // namespace linnet
