#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace linnet {

[[gnu::always_inline]] constexpr size_t divide_up(size_t value, size_t step) {
  return (value + step - 1) / step;
}
[[gnu::always_inline]] constexpr size_t round_up(size_t value, size_t step) {
  return divide_up(value, step) * step;
}

constexpr std::optional<uint64_t> checked_multiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return std::nullopt;
  return product;
}

// Whether [offset, offset + length) lies within [0, total), without overflow.
constexpr bool fits_within(uint64_t offset, uint64_t length, uint64_t total) {
  return offset <= total && length <= total - offset;
}

}  // namespace linnet
