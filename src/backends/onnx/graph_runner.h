#pragma once

#include "backends/onnx/runtime.h"
#include "platform/watchdog.h"

namespace linnet::onnx {

struct CompiledGraph final : Accelerator::Weights {
  CompiledGraph(std::shared_ptr<const Runtime> owner, OrtHandle<OrtSession> made, uint64_t size)
      : runtime(std::move(owner)), session(std::move(made)), resident_bytes(size) {}
  uint64_t bytes() const override { return resident_bytes; }

  std::shared_ptr<const Runtime> runtime;
  OrtHandle<OrtSession> session;
  uint64_t resident_bytes;
};

// Takes linear and gated operations through their graphs, a chunk of rows at a time. The CPU makes each input
// and finishes each output.
class GraphRunner final : public Accelerator::Runner {
 public:
  static uint64_t bytes(const Plan& plan);

  GraphRunner(const Program& program, const Kernels& kernels, std::vector<Accelerator::Task> tasks,
              double timeout_seconds);

  Status run(size_t task, const Batch& batch, const Batch& spare,
             const std::atomic<bool>& cancelled) override;

 private:
  struct Chunk {
    const Batch& batch;
    size_t first_row, rows;
  };

  void fill_input(const Input& input, const Chunk& chunk);
  // Returns one row of one of the last graph's outputs, as the matrix and its bias give it.
  const float* product(const Projection& projection, size_t place, size_t row);
  void finish(const Op& op, const Chunk& chunk);

  const Program& program_;
  const Kernels& kernels_;
  const std::vector<Accelerator::Task> tasks_;
  const double timeout_seconds_;
  const std::shared_ptr<std::vector<float>> floats_;  // The input, and the outputs. A late call keeps them.
  std::span<float> input_;
  std::vector<std::span<float>> outputs_;
  float row_scales_[kGraphRows] = {};
  Watchdog watchdog_;
};

}  // namespace linnet::onnx
