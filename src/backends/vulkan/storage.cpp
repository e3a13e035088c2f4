#include "backends/vulkan/storage.h"

namespace linnet::vulkan {

Result<VkMemoryRequirements> Storage::create_buffer(const Device& device, size_t bytes,
                                                    const void* extension) {
  if (bytes > device.limits().maxStorageBufferRange)
    return fail(ErrorCode::kLimit, "a buffer of ", format_bytes(bytes), " is past the device's limit");
  LINNET_TRY(buffer_.create(device.vk().CreateBuffer,
                            VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                               .pNext = extension,
                                               .size = bytes,
                                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
                            "making a buffer"));
  VkMemoryRequirements needs;
  device.vk().GetBufferMemoryRequirements(device.handle(), *buffer_, &needs);
  return needs;
}

Status Storage::allocate(const Device& device, VkMemoryAllocateInfo info, uint32_t allowed,
                         std::initializer_list<VkMemoryPropertyFlags> choices) {
  Status status = fail(ErrorCode::kUnsupported, "the device has no memory of the kind that is needed");
  for (const VkMemoryPropertyFlags wanted : choices) {
    for (uint32_t type = 0; type < device.memory().memoryTypeCount; ++type) {
      if (!(allowed >> type & 1) || (device.memory().memoryTypes[type].propertyFlags & wanted) != wanted)
        continue;
      allowed &= ~(1u << type);
      info.memoryTypeIndex = type;
      status = memory_.create(device.vk().AllocateMemory, info, "allocating a buffer");
      if (status.ok())
        return checked(device.vk().BindBufferMemory(device.handle(), *buffer_, *memory_, 0),
                       "binding a buffer");
    }
  }
  return status;
}

Result<Storage> Storage::create(const Device& device, size_t bytes, Use use) {
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags kLocal = kMapped | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  const VkMemoryPropertyFlags cached = use == Use::kReadBack ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : 0;
  Storage storage(device);
  LINNET_ASSIGN(const VkMemoryRequirements needs, storage.create_buffer(device, bytes, nullptr));
  LINNET_TRY(storage.allocate(device, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size},
                              needs.memoryTypeBits, {kLocal | cached, kLocal, kMapped | cached, kMapped}));
  void* data = nullptr;
  LINNET_TRY(checked(device.vk().MapMemory(device.handle(), *storage.memory_, 0, VK_WHOLE_SIZE, 0, &data),
                     "mapping a buffer"));
  storage.data_ = static_cast<uint8_t*>(data);
  if (use == Use::kReadBack) std::memset(data, 0, bytes);
  return storage;
}

Result<Storage> Storage::import(const Device& device, Bytes memory) {
  constexpr auto kKind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  VkMemoryHostPointerPropertiesEXT pointer = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  LINNET_TRY(
      checked(device.vk().GetMemoryHostPointerPropertiesEXT(device.handle(), kKind, memory.data(), &pointer),
              "importing memory"));
  const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                     nullptr, kKind};
  Storage storage(device);
  LINNET_ASSIGN(const VkMemoryRequirements needs, storage.create_buffer(device, memory.size(), &external));
  if (needs.size > memory.size()) return fail(ErrorCode::kUnsupported, "the driver pads an imported buffer");
  const VkImportMemoryHostPointerInfoEXT source = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                   nullptr, kKind, const_cast<uint8_t*>(memory.data())};
  LINNET_TRY(storage.allocate(device, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &source, memory.size()},
                              needs.memoryTypeBits & pointer.memoryTypeBits,
                              {VK_MEMORY_PROPERTY_HOST_COHERENT_BIT}));
  return storage;
}

}  // namespace linnet::vulkan
