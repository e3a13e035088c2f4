#pragma once

#include <cstdint>

namespace linnet {

// A bijection whose outputs for consecutive inputs pass for independent. The constants are SplitMix64's.
constexpr uint64_t mix_bits(uint64_t value) {
  value = (value + 1) * 0x9E3779B97F4A7C15;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return value ^ value >> 31;
}

}  // namespace linnet
