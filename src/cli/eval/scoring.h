#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "linnet/linnet.h"

namespace linnet::cli {

// Logits are asked for this many rows at a time, so that their memory does not grow with the text.
inline constexpr size_t kSliceRows = 256;

// Sums over positions, in nats.
struct Score {
  size_t positions = 0;
  size_t predictions = 0;  // Positions that have a next token.
  double loss = 0, reference_loss = 0;
  double divergence = 0;  // KL(reference || model)
  size_t agreements = 0;  // Positions where both put the same token first.

  Score& operator+=(const Score& other);
};

// Scores one position's logits. `reference` is empty, or as long as `logits`.
Score score_position(std::span<const float> logits, std::span<const float> reference,
                     std::optional<linnet_token> next);

// Interpolates between the two nearest of `values`, which must not be empty.
double quantile(std::vector<double> values, double share);

}  // namespace linnet::cli
