#pragma once

// The part of Vulkan 1.1 that is used, found through the loader at run time.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/result.h"

// clang-format off
#define LINNET_VULKAN_FUNCTIONS(X) \
  X(DestroyInstance) X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) X(CreateDevice) \
  X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(CreateBuffer) X(DestroyBuffer) \
  X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory) X(BindBufferMemory) X(MapMemory) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline) \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) \
  X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) \
  X(EndCommandBuffer) X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch) \
  X(CmdPipelineBarrier) X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences)
// clang-format on

namespace linnet::vulkan {

struct Functions {
#define LINNET_DECLARE(name) PFN_vk##name name = nullptr;
  LINNET_VULKAN_FUNCTIONS(LINNET_DECLARE)
#undef LINNET_DECLARE
  PFN_vkGetMemoryHostPointerPropertiesEXT GetMemoryHostPointerPropertiesEXT = nullptr;  // Optional.
};

inline Status checked(VkResult result, const char* doing) {
  if (result == VK_SUCCESS) return {};
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
    return fail(ErrorCode::kOutOfMemory, "the driver ran out of memory while ", doing);
  if (result == VK_ERROR_DEVICE_LOST) return fail(ErrorCode::kIo, "the device was lost while ", doing);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return fail(ErrorCode::kUnsupported, "no driver has Vulkan 1.1");
  return fail(ErrorCode::kUnsupported, "the driver gave error ", static_cast<int>(result), " while ", doing);
}

// What a call with a count and an array lists.
template <typename Item, typename Call>
std::vector<Item> listed_by(const Call& call) {
  uint32_t count = 0;
  call(&count, static_cast<Item*>(nullptr));
  std::vector<Item> items(count);
  if (count > 0) call(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace linnet::vulkan
