#pragma once

// A few operations with random weights, run by an accelerator and by the scalar kernels.

#include <random>

#include "backends/accelerator.h"
#include "platform/thread_pool.h"

namespace linnet::testing {

class Bench {
 public:
  Bench();

  BufferId buffer(uint32_t width);
  TensorId vector(uint32_t length, float centre = 1);
  TensorId matrix(WeightType type, uint32_t rows, uint32_t columns);

  // Loads them for both phases. `out` is what they hand on.
  void load(Accelerator& accelerator, const std::vector<Op>& ops, BufferId out, CacheType cache = {});
  // On new random rows, which both caches then keep. Returns the worst row's error, as a share of its length.
  double error_on(size_t rows);
  // Calls it for both caches.
  void change_caches(const std::function<void(KvCache&)>& change);
  // The CPU takes the accelerator's place for so many rows.
  void run_both_on_cpu(size_t rows);

  Program program;
  float input_size = 1;

 private:
  double run(size_t rows, bool is_accelerated);
  std::span<uint8_t> add_tensor(const Tensor& tensor);

  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;
  Mapping weights_;  // So that a driver may import whole pages of it.
  size_t used_bytes_ = 0;
  const Kernels scalar_ = available_kernels()[0];
  ThreadPool pool_{1};
  PagePool pages_;
  std::array<std::unique_ptr<KvCache>, 2> caches_;  // The reference's, and the accelerator's.
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<Accelerator::Runner> runner_;
  Segment segment_;
  BufferId out_ = 0;
};

}  // namespace linnet::testing
