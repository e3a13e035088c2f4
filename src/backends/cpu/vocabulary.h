#pragma once

#include "backends/cpu/multiplier.h"

namespace linnet {

// The operations on tables with a row for each token: the embedding and the head.
class VocabularyRunner {
 public:
  VocabularyRunner(const CpuContext& context, Scratch& scratch, Multiplier& multiplier);

  void embed(const EmbedOp& op, const Batch& batch, Rows rows) const;
  void logits(const Batch& batch, Rows rows, float* out);
  void screen(const Batch& batch, float* out);
  void refine(size_t output, std::span<const Token> tokens, float* logits) const;

 private:
  // `space` has room for the row's unit as it is stored.
  void read_table_row(TensorId table, Token token, uint8_t* space, float* out) const;
  void prepare(const Batch& batch, Rows rows);
  // The bias and the screen's share of `count` logits of each row. `first` starts a panel.
  void coarse_logits(size_t first, size_t count, size_t rows, float* out, size_t thread) const;
  // Adds the share of a table that lies in panels.
  void add_panels(TensorId table, size_t first, size_t count, size_t rows, float* out, size_t thread) const;

  const CpuContext& context_;
  Multiplier& multiplier_;
  Slices<float> scratch_;  // For each thread.
  float* mean_logits_;     // For each prepared row, the share of the table's mean.
  float* uncapped_;        // The screen's logits, if the head has a cap.
};

}  // namespace linnet
