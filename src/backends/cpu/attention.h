#pragma once

#include "backends/cpu/workspace.h"
#include "kernels/head_codec.h"

namespace linnet {

// RoPE, the write to the cache, and attention. The query heads that share a cache head go together.
class AttentionRunner {
 public:
  AttentionRunner(const CpuContext& context, Scratch& scratch);

  // Every row of the batch is added to the cache, if the operation has keys; only `rows` attend.
  void run(const AttentionOp& op, const Batch& batch, Rows rows);
  void scratch_was_zeroed() { turned_ = {}; }

 private:
  struct Sizes {  // The largest that any layer needs.
    size_t width = 0, group = 0, query_heads = 0;

    size_t result_floats() const { return width + AttentionSpan::kExtraFloats; }
  };
  // Slots within one span that some queries read in one way.
  struct Pass {
    size_t first, end;
    bool exact;       // From the f16 pages of a coded cache.
    bool before_gap;  // The queries are then turned as if the gap were closed.
  };
  // Which queries a thread has ready.
  struct Loaded {
    uint64_t job;
    size_t head, first_row;
    bool before_gap;
    bool operator==(const Loaded&) const = default;
  };
  class Job;

  static Sizes sizes_of(const Plan& plan);
  void turn_to(uint32_t rope, const Batch& batch);

  const CpuContext& context_;
  const Sizes sizes_;
  const size_t query_rows_;  // The most queries in one call of the kernel.
  std::vector<HeadCodec> codecs_;
  std::vector<size_t> codec_of_layer_;
  uint64_t jobs_ = 0;

  struct Turned {
    uint32_t rope = 0;
    size_t slot = 0, gap = 0, rows = 0;
    bool long_sequence = false;
    bool operator==(const Turned&) const = default;
  } turned_;
  // For each row of the batch in `turned_`: cosines, then sines.
  Slices<float> angles_, angles_before_gap_;

  Slices<float> queries_, results_;  // For each thread. Results are the running ones, then one pass's.
  Slices<AttentionSpan::Visible> visible_;
  Slices<Loaded> loaded_;

  // For when threads split a sequence.
  std::vector<Pass> passes_;
  float* pass_results_;                           // [cache head][pass][query]
  std::vector<std::atomic<size_t>> passes_done_;  // For each cache head.
};

}  // namespace linnet
