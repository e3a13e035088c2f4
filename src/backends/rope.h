#pragma once

#include <cmath>

#include "backends/backend.h"

namespace linnet {

// For a row of a batch: the cosine of each pair's angle, and then each sine. `before_gap` is written only if
// the sequence has a gap, and turns the row as if that were closed.
inline void write_rope_angles(const Rope& rope, const Batch& batch, size_t row, float* angles,
                              float* before_gap) {
  const size_t slot = batch.cache->extent().end + row, gap = batch.cache->extent().gap();
  const auto& frequencies =
      batch.long_sequence && !rope.long_frequencies.empty() ? rope.long_frequencies : rope.frequencies;
  // Positions are in single precision, as the model was trained. Past a gap, slots grow too large for that.
  const auto turn = [&](auto position, float* out) {
    for (size_t i = 0; i < frequencies.size(); ++i) {
      out[i] = static_cast<float>(std::cos(position * frequencies[i])) * rope.magnitude;
      out[frequencies.size() + i] = static_cast<float>(std::sin(position * frequencies[i])) * rope.magnitude;
    }
  };
  turn(static_cast<float>(slot - gap), gap > 0 ? before_gap : angles);
  if (gap > 0) turn(static_cast<double>(slot), angles);
}

}  // namespace linnet
