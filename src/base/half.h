#pragma once

#include <bit>
#include <cstdint>

namespace linnet {

inline constexpr float kMaxHalf = 65504;

// IEEE binary16.
inline float half_to_float(uint16_t half) {
  const uint32_t magnitude = (half & 0x7FFFu) << 13;
  const bool finite = (half & 0x7C00) != 0x7C00;
  const float value =
      finite ? std::bit_cast<float>(magnitude) * 0x1p112f : std::bit_cast<float>(magnitude | 0x7F800000);
  return half & 0x8000 ? -value : value;
}

// Rounds to nearest even. A finite value past the range becomes the largest half.
inline uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000;
  const uint32_t magnitude = bits & 0x7FFFFFFF;
  if (magnitude > 0x7F800000) return sign | 0x7E00;
  if (magnitude >= std::bit_cast<uint32_t>(kMaxHalf)) return sign | 0x7BFF;
  if (magnitude < 0x38800000) {  // Subnormal: adding 0.5 leaves the rounded result in the low bits.
    return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) & 0x7FF);
  }
  return sign | (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

}  // namespace linnet
