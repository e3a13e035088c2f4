#pragma once

#include <map>

#include "backends/vulkan/device.h"
#include "backends/vulkan/interface.h"

namespace linnet::vulkan {

// The shaders, each compiled once for each list of constants, in the fastest form that the device can run.
// Thread-safe.
class Pipelines {
 public:
  static Result<std::unique_ptr<Pipelines>> create(std::shared_ptr<const Device> device);
  explicit Pipelines(std::shared_ptr<const Device> device) : device_(std::move(device)) {}
  Pipelines(const Pipelines&) = delete;
  ~Pipelines();

  const Device& device() const { return *device_; }
  const VkDescriptorSetLayout& bindings() const { return *bindings_; }
  VkPipelineLayout layout() const { return *layout_; }
  Result<VkPipeline> get(Shader shader, const std::vector<uint32_t>& constants);

 private:
  const std::shared_ptr<const Device> device_;
  Owned<VkDescriptorSetLayout, &Functions::DestroyDescriptorSetLayout> bindings_{*device_};
  Owned<VkPipelineLayout, &Functions::DestroyPipelineLayout> layout_{*device_};
  std::mutex mutex_;
  std::map<std::pair<Shader, std::vector<uint32_t>>, VkPipeline> made_;
};

}  // namespace linnet::vulkan
