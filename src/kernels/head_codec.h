#pragma once

#include "kernels/kernels.h"

namespace linnet {

// The size of one head's tile. `width` is CacheType::width.
size_t tile_bytes(CacheType type, size_t width);

// Attention over tiles of any type but the float ones, which it decodes a token at a time. It is the
// reference for Kernels::attend_codes, and all that the published types have.
void attend_by_decoding(const AttentionSpan& span);

// Takes the vectors of heads of one size into a cache of one type, and attends over it. Immutable.
class HeadCodec {
 public:
  // The kernels must outlive it.
  HeadCodec(const Kernels& kernels, CacheType type, size_t head_size);

  CacheType type() const { return type_; }
  size_t head_size() const { return head_size_; }
  size_t width() const { return width_; }
  // As in HeadRotation. Empty for the float types.
  const std::vector<float>& signs() const { return signs_; }
  const std::vector<float>& mixer() const { return mixer_; }

  // Turns a key, value or query into `width` floats, in the basis that the cache uses. `gain` is
  // f32[head_size], or null. `out` may be `in`.
  void enter(const float* in, const uint8_t* gain, float* out) const;
  // The reverse, in place, for a weighted sum of values.
  void leave(float* vector) const;

  // Takes vectors that have entered. For kCodes the tile is the exact one.
  void store(const float* key, const float* value, size_t slot, uint8_t* tile) const;
  // Fills in the span's type and size. `exact` says that its tiles are the exact ones of kCodes.
  void attend(AttentionSpan& span, bool exact) const;

 private:
  const Kernels* kernels_;
  CacheType type_;
  size_t head_size_, width_;
  std::vector<float> signs_, mixer_, projection_;
};

}  // namespace linnet
