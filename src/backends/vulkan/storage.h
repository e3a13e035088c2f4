#pragma once

#include "backends/vulkan/device.h"

namespace linnet::vulkan {

// A storage buffer that the host can reach.
class Storage {
 public:
  enum class Use { kWrittenOnce, kReadBack };

  // Zeroed, if it is to be read back.
  static Result<Storage> create(const Device& device, size_t bytes, Use use);
  // Over the host's own memory, which is aligned as the device needs. Shaders must only read it.
  static Result<Storage> import(const Device& device, Bytes memory);

  VkBuffer handle() const { return *buffer_; }
  // Null if it was imported.
  uint8_t* data() const { return data_; }

 private:
  explicit Storage(const Device& device) : memory_(device), buffer_(device) {}
  Result<VkMemoryRequirements> create_buffer(const Device& device, size_t bytes, const void* extension);
  // From the first of the `allowed` types that has some flags, which are tried in order.
  Status allocate(const Device& device, VkMemoryAllocateInfo info, uint32_t allowed,
                  std::initializer_list<VkMemoryPropertyFlags> choices);

  Owned<VkDeviceMemory, &Functions::FreeMemory> memory_;
  Owned<VkBuffer, &Functions::DestroyBuffer> buffer_;
  uint8_t* data_ = nullptr;
};

}  // namespace linnet::vulkan
