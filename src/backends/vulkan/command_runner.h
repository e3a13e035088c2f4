#pragma once

#include "backends/vulkan/cache_mirror.h"
#include "backends/vulkan/dispatches.h"
#include "backends/vulkan/pipelines.h"

namespace linnet::vulkan {

// Records each task's commands once, and replays them for every chunk of every batch.
class CommandRunner final : public Accelerator::Runner {
 public:
  static uint64_t bytes(const Plan& plan, const Paging& paging, std::span<const Accelerator::Task> tasks);

  CommandRunner(std::shared_ptr<Pipelines> pipelines, const Plan& plan, double timeout_seconds);
  ~CommandRunner() override;

  // Once, before anything else.
  Status record(const Kernels& kernels, const Paging& paging, std::vector<Accelerator::Task> tasks);
  Status run(size_t task, const Batch& batch, const Batch& spare,
             const std::atomic<bool>& cancelled) override;

 private:
  struct Recording {
    Accelerator::Task task;
    Crossing crossing;
    std::vector<const AttentionOp*> attention;
    std::vector<VkCommandBuffer> submissions;
  };

  Result<VkDescriptorSet> bind(const OpWeights& weights, const CacheMirror* mirror) const;
  Status begin_submission(Recording& recording) const;
  Status end_submission(VkCommandBuffer commands) const;
  Status record(Recording& recording, const Paging& paging) const;
  void describe_chunk(const Recording& recording, const Batch& batch, size_t first_row, size_t rows) const;
  float* row_of(BufferId id, size_t row) const;
  Status submit_and_wait(VkCommandBuffer commands);

  const std::shared_ptr<Pipelines> pipelines_;
  const Device& device_;
  const Functions& vk_;
  const Plan& plan_;
  const Layout layout_;
  const double timeout_seconds_;
  std::vector<Recording> recordings_;
  std::optional<Storage> arena_, chunk_;
  std::vector<std::optional<CacheMirror>> mirrors_;  // For each layer.
  Owned<VkDescriptorPool, &Functions::DestroyDescriptorPool> descriptors_{device_};
  Owned<VkCommandPool, &Functions::DestroyCommandPool> commands_{device_};
  Owned<VkFence, &Functions::DestroyFence> fence_{device_};
  bool is_pending_ = false;
};

}  // namespace linnet::vulkan
