#include "backends/vulkan/command_runner.h"

namespace linnet {
namespace vulkan {
namespace {

class VulkanAccelerator final : public Accelerator {
 public:
  VulkanAccelerator(std::shared_ptr<const Device> device, std::shared_ptr<Pipelines> pipelines,
                    double timeout_seconds)
      : device_(std::move(device)), pipelines_(std::move(pipelines)), timeout_seconds_(timeout_seconds) {}

  const Description& description() const override { return device_->description(); }

  const char* objection(const Plan& plan, const Paging& paging, size_t index) const override {
    const Op& op = plan.ops[index];
    const VkPhysicalDeviceLimits& limits = device_->limits();
    if (!has_shaders(op)) return "there is no shader for it";
    if (weight_bytes(plan, index) > limits.maxStorageBufferRange)
      return "its weights are past the device's buffer limit";
    if (const auto* norm = std::get_if<NormOp>(&op);
        norm && plan.buffers[norm->in].width / norm->group > limits.maxComputeWorkGroupCount[0])
      return "it has more groups than the device allows";
    const auto* attention = std::get_if<AttentionOp>(&op);
    if (!attention) return nullptr;
    if (paging.layers[attention->cache].type.is_published())
      return "there is no shader for this type of cache";
    if (CacheMirror::bytes(paging, attention->cache) > limits.maxStorageBufferRange)
      return "its cache is past the device's buffer limit";
    return nullptr;
  }

  uint64_t weight_bytes(const Plan& plan, size_t op) const override {
    return OpWeights::copied_bytes(plan, op);
  }
  uint64_t runner_bytes(const Plan& plan, const Paging& paging, std::span<const Task> tasks) const override {
    return CommandRunner::bytes(plan, paging, tasks);
  }

  Result<std::unique_ptr<Weights>> load(const Program& program, const Digest&, size_t op) override {
    LINNET_ASSIGN(auto weights, OpWeights::load(device_, program, op));
    return weights;
  }

  Result<std::unique_ptr<Runner>> prepare(const Program& program, const Kernels& kernels,
                                          const Paging& paging, std::vector<Task> tasks) override {
    auto runner = std::make_unique<CommandRunner>(pipelines_, program.plan, timeout_seconds_);
    LINNET_TRY(runner->record(kernels, paging, std::move(tasks)));
    return runner;
  }

 private:
  const std::shared_ptr<const Device> device_;
  const std::shared_ptr<Pipelines> pipelines_;
  const double timeout_seconds_;
};

}  // namespace
}  // namespace vulkan

Result<std::shared_ptr<Accelerator>> open_vulkan(const AcceleratorOptions& options) {
  LINNET_ASSIGN(const std::shared_ptr<const vulkan::Device> device, vulkan::Device::open(options.library));
  LINNET_ASSIGN(auto pipelines, vulkan::Pipelines::create(device));
  return std::make_shared<vulkan::VulkanAccelerator>(device, std::move(pipelines), options.timeout_seconds);
}

}  // namespace linnet
