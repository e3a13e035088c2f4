#pragma once

#include "backends/accelerator.h"
#include "backends/cpu/workspace.h"

namespace linnet {

// Checks an accelerator's segments against the CPU, on made-up inputs and a made-up past. That reaches into a
// coded cache's tiles, and the batch crosses into a new one. It owns all that the accelerator touches.
class Probe {
 public:
  // Takes its program, kernels, threads and cache types from `session`. The first three must outlive it.
  static Result<std::unique_ptr<Probe>> create(const CpuContext& session);
  explicit Probe(const CpuContext& session);

  const Paging& paging() const { return cache_->paging(); }

  // Runs the runner's first task, which is `task`. Any thread may call it.
  Status offer(Accelerator::Runner& runner, const Accelerator::Task& task);
  // Then runs the same on the CPU, and compares the outputs and what went into the cache.
  Status judge(Segment segment);

 private:
  void write_past(size_t count);
  // For each head that the segment writes: what one query makes of the batch's keys and values.
  std::vector<float> read_cache(Segment segment) const;

  CpuContext context_;
  const Plan& plan_;
  PagePool pages_;
  std::unique_ptr<KvCache> cache_;
  std::unique_ptr<Backend> cpu_;
  std::vector<Token> tokens_;
  Mapping arenas_;
  Batch found_, spare_, expected_;
};

}  // namespace linnet
