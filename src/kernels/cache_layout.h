#pragma once

// How the keys and values of one head lie in memory. docs/memory.md gives the reasons.

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace linnet {

enum class CacheKind : uint8_t {
  kF32,
  kF16,
  // The rest hold rotated vectors.
  kQ8,
  kCodes,  // Coded a tile at a time. The first tile and the latest two are also kept as f16.
  // As their papers give them.
  kTurbo,
  kQjl,
  kPolar,
};
inline constexpr size_t kFloatCacheKinds = 2;

struct CacheType {
  CacheKind kind = CacheKind::kQ8;
  uint8_t key_bits = 8, value_bits = 8;

  constexpr bool is_float() const { return kind <= CacheKind::kF16; }
  constexpr bool is_published() const { return kind >= CacheKind::kTurbo; }
  // The length of a vector as the cache holds it.
  constexpr size_t width(size_t head_size) const { return is_float() ? head_size : round_up(head_size, 32); }
  bool operator==(const CacheType&) const = default;
};
inline constexpr CacheType kF32Cache = {CacheKind::kF32, 32, 32}, kF16Cache = {CacheKind::kF16, 16, 16};

inline constexpr size_t kTileTokens = 64;
// Softmax is taken within each span, and spans are merged in order. Spans start at multiples of their
// length, so position alone decides the order of every sum.
inline constexpr size_t kSpanTiles = 8;
inline constexpr size_t kSpanTokens = kSpanTiles * kTileTokens;
inline constexpr size_t kMaxHeadSize = 512;

// Keys [head_size][64 tokens], then values [64 tokens][padded head_size]. Neither product then needs a
// horizontal sum.
struct FloatTile {
  size_t element_bytes;
  size_t head_size;

  [[gnu::always_inline]] static constexpr FloatTile of(CacheKind kind, size_t head_size) {
    return {kind == CacheKind::kF32 ? size_t{4} : size_t{2}, head_size};
  }
  [[gnu::always_inline]] constexpr size_t padded_head() const { return round_up(head_size, 16); }
  [[gnu::always_inline]] constexpr size_t values_offset() const {
    return head_size * kTileTokens * element_bytes;
  }
  [[gnu::always_inline]] constexpr size_t bytes() const {
    return values_offset() + kTileTokens * padded_head() * element_bytes;
  }
};

// A tile of kQ8 or kCodes. A vector is its tile's centre + its scale * its levels / the top level.
//
// The keys are a matrix with a row for each token, and the values one with a row for each dimension. A matrix
// is a list of strips of 16 rows by 32 columns, row after row. A strip is 8 quads, in as many lines of 64
// bytes as a code has bits, and a line has a byte for each [row][column] of a quad:
//   8 bits  line q is quad q, as signed levels
//   4 bits  line i has quads 2i and 2i + 1 in its low and high nibbles
//   3 bits  the same for six quads; the top bits of line i's nibbles are bit i of the last two quads
//   2 bits  line i has quads 4i to 4i + 3, from its low bits up
struct CodedTile {
  static constexpr size_t kStripRows = 16, kStripColumns = 32, kLineBytes = 64;

  CacheType type;
  size_t width;

  [[gnu::always_inline]] constexpr size_t values() const { return 8 * width * type.key_bits; }
  // Then f16 [64], f16 [64], f16 [width] and, if the values are centred, f16 [width].
  [[gnu::always_inline]] constexpr size_t key_scales() const {
    return values() + 8 * width * type.value_bits;
  }
  [[gnu::always_inline]] constexpr size_t value_scales() const { return key_scales() + 2 * kTileTokens; }
  [[gnu::always_inline]] constexpr size_t key_centre() const { return value_scales() + 2 * kTileTokens; }
  [[gnu::always_inline]] constexpr size_t value_centre() const { return key_centre() + 2 * width; }
  [[gnu::always_inline]] constexpr bool centres_values() const { return type.value_bits == 2; }
  constexpr size_t bytes() const { return value_centre() + (centres_values() ? 2 * width : 0); }
};

[[gnu::always_inline]] constexpr int top_level(int bits) {
  return bits == 8 ? 127 : 63;
}

// The Lloyd-Max centroids of a Gaussian as integers, by [bits - 2][code]. Two products with them fit 16 bits.
inline constexpr int8_t kCodeLevels[3][16] = {
    {-63, -19, 19, 63},
    {-63, -39, -22, -7, 7, 22, 39, 63},
    {-63, -48, -37, -29, -22, -15, -9, -3, 3, 9, 15, 22, 29, 37, 48, 63}};

}  // namespace linnet
