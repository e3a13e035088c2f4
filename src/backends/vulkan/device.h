#pragma once

#include <mutex>

#include "backends/accelerator.h"
#include "backends/vulkan/functions.h"

namespace linnet::vulkan {

// The best GPU that the loader knows, with one queue. Thread-safe.
class Device {
 public:
  struct Abilities {
    bool subgroups = false, halves = false;
    uint64_t import_alignment = 0;  // 0: it cannot read the host's memory in place.
  };

  static Result<std::unique_ptr<Device>> open(const std::string& library);
  Device() = default;
  Device(const Device&) = delete;
  ~Device();

  const Functions& vk() const { return vk_; }
  VkDevice handle() const { return device_; }
  uint32_t queue_family() const { return family_; }
  const VkPhysicalDeviceLimits& limits() const { return properties_.limits; }
  const VkPhysicalDeviceMemoryProperties& memory() const { return memory_; }
  const Abilities& abilities() const { return abilities_; }
  const Accelerator::Description& description() const { return description_; }

  Status submit(VkCommandBuffer commands, VkFence fence) const;

 private:
  Status create_instance(PFN_vkGetInstanceProcAddr find);
  Status choose_gpu();
  Status create_device();

  Functions vk_;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice gpu_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  uint32_t family_ = 0;
  VkPhysicalDeviceProperties properties_{};
  VkPhysicalDeviceMemoryProperties memory_{};
  Abilities abilities_;
  Accelerator::Description description_;
  mutable std::mutex queue_mutex_;
};

// An object of a device, which must outlive it.
template <typename Handle, auto kDestroy>
class Owned {
 public:
  explicit Owned(const Device& device) : device_(device) {}
  Owned(Owned&& other) noexcept : device_(other.device_), handle_(std::exchange(other.handle_, Handle{})) {}
  ~Owned() {
    if (handle_) (device_.vk().*kDestroy)(device_.handle(), handle_, nullptr);
  }

  // With one of the functions that take a device, a description and an allocator.
  template <typename Create, typename Info>
  Status create(Create function, const Info& info, const char* doing) {
    Handle made{};
    LINNET_TRY(checked(function(device_.handle(), &info, nullptr, &made), doing));
    handle_ = made;
    return {};
  }
  const Handle& operator*() const { return handle_; }

 private:
  const Device& device_;
  Handle handle_{};
};

}  // namespace linnet::vulkan
