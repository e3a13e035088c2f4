#include "backends/onnx/graph_runner.h"

namespace linnet {
namespace onnx {
namespace {

constexpr uint64_t kSessionBytes = uint64_t{256} << 10;
constexpr uint64_t kLargestGraphBytes = uint64_t{1} << 30;  // A protocol buffer holds twice that.

class OnnxAccelerator final : public Accelerator {
 public:
  OnnxAccelerator(std::shared_ptr<const Runtime> runtime, double timeout_seconds)
      : runtime_(std::move(runtime)), timeout_seconds_(timeout_seconds) {}

  const Description& description() const override { return runtime_->description(); }

  const char* objection(const Plan& plan, const Paging&, size_t op) const override {
    if (matrices_of(plan.ops[op]).empty()) return "graphs hold only matrices";
    return weight_bytes(plan, op) > kLargestGraphBytes ? "its weights are too large for one graph" : nullptr;
  }

  uint64_t weight_bytes(const Plan& plan, size_t op) const override {
    uint64_t bytes = 0;
    for (const TensorId id : matrices_of(plan.ops[op]))
      bytes += graph_bytes(plan.tensors[id], runtime_->settings().form);
    return kSessionBytes + 2 * bytes;  // A provider repacks them, and the CPU's widens halves.
  }

  uint64_t runner_bytes(const Plan& plan, const Paging&, std::span<const Task> tasks) const override {
    // A graph is in memory a few times over while it is written, parsed and compiled.
    uint64_t largest = 0;
    for (const Task& task : tasks) {
      for (size_t op = task.segment.first; op < task.segment.end; ++op)
        largest = std::max(largest, weight_bytes(plan, op));
    }
    return GraphRunner::bytes(plan) + 2 * largest;
  }

  Result<std::unique_ptr<Weights>> load(const Program& program, const Digest& model, size_t op) override {
    LINNET_ASSIGN(auto session, runtime_->compile(program, model, op));
    return std::make_unique<CompiledGraph>(runtime_, std::move(session), weight_bytes(program.plan, op));
  }

  Result<std::unique_ptr<Runner>> prepare(const Program& program, const Kernels& kernels, const Paging&,
                                          std::vector<Task> tasks) override {
    return std::make_unique<GraphRunner>(program, kernels, std::move(tasks), timeout_seconds_);
  }

 private:
  const std::shared_ptr<const Runtime> runtime_;
  const double timeout_seconds_;
};

}  // namespace
}  // namespace onnx

Result<std::shared_ptr<Accelerator>> open_onnx(const AcceleratorOptions& options) {
  LINNET_ASSIGN(auto runtime, onnx::Runtime::open(options));
  return std::make_shared<onnx::OnnxAccelerator>(std::move(runtime), options.timeout_seconds);
}

}  // namespace linnet
