#pragma once

#include "backends/cpu/workspace.h"

namespace linnet {

// RoPE, the write to the cache, and attention. The query heads that share a cache head go together.
class AttentionRunner {
 public:
  explicit AttentionRunner(const CpuContext& context);

  // Every row of the batch is added to the cache; only `rows` attend.
  void run(const AttentionOp& op, const Batch& batch, Rows rows);

 private:
  struct Sizes {  // The largest that any layer needs.
    size_t head_size = 0, group = 0, query_heads = 0;

    size_t result_floats() const { return round_up(head_size, 16) + AttentionSpan::kExtraFloats; }
  };
  class Job;

  static Sizes sizes_of(const Plan& plan);
  void turn_to(uint32_t rope, const Batch& batch);

  const CpuContext& context_;
  const Sizes sizes_;
  const size_t query_rows_;  // The most queries in one call of the kernel.

  struct Turned {
    uint32_t rope = 0;
    size_t position = 0, rows = 0;
    bool long_sequence = false;
    bool operator==(const Turned&) const = default;
  } turned_;
  Slices<float> angles_;  // For each row of the batch in `turned_`: cosines, then sines.

  Slices<float> queries_, results_;  // For each thread. Results are the running ones, then one span's.
  Slices<AttentionSpan::Visible> visible_;
  AlignedBuffer<float> span_results_;  // [cache head][span][query], when threads split a sequence.
};

}  // namespace linnet
