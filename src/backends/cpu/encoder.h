#pragma once

#include "backends/cpu/workspace.h"

namespace linnet {

// The operations that see a whole text at once. A text is no longer than Plan::longest_text().
class EncoderRunner {
 public:
  EncoderRunner(const CpuContext& context, Scratch& scratch);

  void attend(const TextAttentionOp& op, const Batch& batch) const;
  void pool(const Batch& batch, float* out) const;

 private:
  void attend(const TextAttentionOp& op, const Batch& batch, Rows text, size_t head, size_t thread) const;

  const CpuContext& context_;
  const size_t head_size_;  // The largest, or 0.
  // For each thread: one head's keys and values, and some of its queries and their results.
  Slices<uint8_t> tiles_;
  Slices<float> queries_, results_;
};

}  // namespace linnet
