#pragma once

// A LoRA adapter: for some of a model's matrices W, a change to W + scale * up * down.

#include "format/plan.h"

namespace linnet {

inline constexpr size_t kMaxRank = 1024;

struct AdapterPair {
  std::string matrix;  // The name of the model's tensor.
  uint32_t rows = 0, columns = 0, rank = 0;
  float scale = 1;
  uint64_t down = 0, up = 0;  // In the file: f16[columns][padded rank], and f16[rank][padded rows].

  size_t padded_rank() const { return round_up(rank, kPanelRows); }
  size_t padded_rows() const { return round_up(rows, kPanelRows); }
  size_t down_bytes() const { return size_t{2} * columns * padded_rank(); }
  size_t up_bytes() const { return size_t{2} * rank * padded_rows(); }
};

// Proves that the pairs lie within the first `file_bytes` of their file.
Status check_adapter(std::span<const AdapterPair> pairs, uint64_t file_bytes);

// An adapter as it applies to one plan.
struct BoundAdapter {
  const uint8_t* file = nullptr;
  std::vector<const AdapterPair*> pairs;  // For each of the plan's tensors; null for most.
  size_t most_rank = 0;                   // Padded.

  // Refuses a pair that fits no matrix. The pairs and their file must outlive the result.
  static Result<BoundAdapter> bind(std::span<const AdapterPair> pairs, const uint8_t* file, const Plan& plan);
};

}  // namespace linnet
