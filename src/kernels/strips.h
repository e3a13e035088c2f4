#pragma once

// Portable writing and reading of the grouped types.

#include <span>

#include "kernels/weight_layout.h"

namespace linnet {

// 16 weights of a row, with the numbers that scale them. Neighbours that share a number repeat it.
struct Strip {
  static constexpr size_t kWeights = 16;

  uint16_t half_scale = 0, half_offset = 0;
  int8_t scale_factor = 1, offset_factor = 1;  // 1 unless the type is factored.
  uint8_t codes[kWeights] = {};

  // Neither product rounds.
  float scale() const;
  float offset() const;
  int level(const Coding& coding, size_t i) const {
    return coding.groups.uneven ? kUnevenLevels[codes[i]] : codes[i] - coding.zero;
  }
  void weights(const Coding& coding, float* out) const;
};

inline constexpr size_t kBlockStrips = kBlockColumns / Strip::kWeights;

// `strips` is [16 rows][padded columns / 16].
void pack_strips(const Coding& coding, std::span<const Strip> strips, uint8_t* panel);
// Gives the kBlockStrips strips of one row of one block.
void unpack_strips(const Coding& coding, const uint8_t* panel, size_t row, size_t block, Strip* strips);

}  // namespace linnet
