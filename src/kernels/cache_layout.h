#pragma once

// How the keys and values of one head lie in memory.

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace linnet {

enum class CacheType : uint8_t { kF32, kF16 };
inline constexpr size_t kCacheTypes = 2;

inline constexpr size_t kTileTokens = 64;
// Softmax is taken within each span, and spans are merged in order. Spans start at multiples of their
// length, so position alone decides the order of every sum.
inline constexpr size_t kSpanTiles = 4;
inline constexpr size_t kSpanTokens = kSpanTiles * kTileTokens;
inline constexpr size_t kMaxHeadSize = 512;

// A tile is keys [head_size][64 tokens], then values [64 tokens][padded head_size]. Neither product then
// needs a horizontal sum.
struct CacheTile {
  size_t element_bytes;
  size_t head_size;

  [[gnu::always_inline]] static constexpr CacheTile of(CacheType type, size_t head_size) {
    return {type == CacheType::kF32 ? size_t{4} : size_t{2}, head_size};
  }
  [[gnu::always_inline]] constexpr size_t padded_head() const { return round_up(head_size, 16); }
  [[gnu::always_inline]] constexpr size_t values_offset() const {
    return head_size * kTileTokens * element_bytes;
  }
  [[gnu::always_inline]] constexpr size_t bytes() const {
    return values_offset() + kTileTokens * padded_head() * element_bytes;
  }
};

}  // namespace linnet
