#pragma once

#include "backends/cpu/multiplier.h"

namespace linnet {

// The operations on tables with a row for each token: the embedding and the head.
class VocabularyRunner {
 public:
  VocabularyRunner(const CpuContext& context, Multiplier& multiplier);

  void embed(const EmbedOp& op, const Batch& batch, Rows rows) const;
  void logits(const Batch& batch, Rows rows, float* out);
  void screen(const Batch& batch, size_t row, float* out);
  void refine(std::span<const Token> tokens, float* logits) const;

 private:
  void prepare(const Batch& batch, Rows rows);
  // The bias and the screen's share of `count` logits of each row. `first` starts a panel.
  void coarse_logits(size_t first, size_t count, size_t rows, float* out, size_t thread) const;

  const CpuContext& context_;
  Multiplier& multiplier_;
  Slices<float> scratch_;             // For each thread.
  AlignedBuffer<float> mean_logits_;  // For each prepared row, the share of the table's mean.
};

}  // namespace linnet
