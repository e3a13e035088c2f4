#include "backends/vulkan/device.h"

#include <algorithm>

#include "platform/shared_library.h"

namespace linnet::vulkan {
namespace {

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const auto& one) { return name == one.extensionName; });
}

int rank_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 4;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 3;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 1;
    default: return 2;
  }
}

}  // namespace

Result<std::unique_ptr<Device>> Device::open(const std::string& library) {
  LINNET_ASSIGN(void* entry,
                function_from_library(
                    library, {"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib", "libMoltenVK.dylib"},
                    "vkGetInstanceProcAddr"));
  auto device = std::make_unique<Device>();
  LINNET_TRY(device->create_instance(reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry)));
  LINNET_TRY(device->choose_gpu());
  LINNET_TRY(device->create_device());
  return device;
}

Device::~Device() {
  if (device_) vk_.DestroyDevice(device_, nullptr);
  if (instance_ && vk_.DestroyInstance) vk_.DestroyInstance(instance_, nullptr);
}

Status Device::create_instance(PFN_vkGetInstanceProcAddr find) {
  const auto list = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
      find(nullptr, "vkEnumerateInstanceExtensionProperties"));
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  if (!list || !create || !find(nullptr, "vkEnumerateInstanceVersion"))
    return checked(VK_ERROR_INCOMPATIBLE_DRIVER, "starting");
  // Without this, a loader hides drivers such as MoltenVK.
  const char* portability = "VK_KHR_portability_enumeration";
  constexpr VkInstanceCreateFlags kEnumeratePortability = 1;
  const bool has_portability =
      offers(listed_by<VkExtensionProperties>([&](auto... out) { list(nullptr, out...); }), portability);
  const VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Linnet", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .flags = has_portability ? kEnumeratePortability : 0,
                                     .pApplicationInfo = &application,
                                     .enabledExtensionCount = has_portability,
                                     .ppEnabledExtensionNames = &portability};
  VkInstance made = VK_NULL_HANDLE;
  LINNET_TRY(checked(create(&info, nullptr, &made), "starting"));
  instance_ = made;
  bool is_whole = true;
#define LINNET_FIND(name) vk_.name = reinterpret_cast<PFN_vk##name>(find(instance_, "vk" #name))
#define LINNET_NEED(name) is_whole &= (LINNET_FIND(name)) != nullptr;
  LINNET_VULKAN_FUNCTIONS(LINNET_NEED)
  LINNET_FIND(GetMemoryHostPointerPropertiesEXT);
#undef LINNET_NEED
#undef LINNET_FIND
  return is_whole ? Status() : fail(ErrorCode::kUnsupported, "the loader lacks a function of Vulkan 1.1");
}

Status Device::choose_gpu() {
  for (VkPhysicalDevice gpu :
       listed_by<VkPhysicalDevice>([&](auto... out) { vk_.EnumeratePhysicalDevices(instance_, out...); })) {
    VkPhysicalDeviceProperties properties;
    vk_.GetPhysicalDeviceProperties(gpu, &properties);
    const auto families = listed_by<VkQueueFamilyProperties>(
        [&](auto... out) { vk_.GetPhysicalDeviceQueueFamilyProperties(gpu, out...); });
    const auto family =
        std::ranges::find_if(families, [](const auto& one) { return one.queueFlags & VK_QUEUE_COMPUTE_BIT; });
    if (properties.apiVersion < VK_API_VERSION_1_1 || family == families.end() ||
        (gpu_ && rank_of(properties.deviceType) <= rank_of(properties_.deviceType)))
      continue;
    gpu_ = gpu;
    properties_ = properties;
    family_ = family - families.begin();
  }
  if (!gpu_) return fail(ErrorCode::kUnsupported, "no device has Vulkan 1.1 and a compute queue");
  vk_.GetPhysicalDeviceMemoryProperties(gpu_, &memory_);
  return {};
}

Status Device::create_device() {
  const auto offered = listed_by<VkExtensionProperties>(
      [&](auto... out) { vk_.EnumerateDeviceExtensionProperties(gpu_, nullptr, out...); });
  std::vector<const char*> enabled;
  const auto enable = [&](const char* name) { return offers(offered, name) && enabled.emplace_back(name); };
  enable("VK_KHR_portability_subset");

  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
  // A card would read the host's memory over its bus for every token.
  const bool imports = properties_.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
                       vk_.GetMemoryHostPointerPropertiesEXT &&
                       enable(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  VkPhysicalDeviceIDProperties ids = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
                                      imports ? &host : nullptr};
  VkPhysicalDeviceSubgroupProperties subgroups = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
                                                  &ids};
  VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vk_.GetPhysicalDeviceProperties2(gpu_, &properties);

  VkPhysicalDeviceShaderFloat16Int8Features halves = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &halves};
  if (enable(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) vk_.GetPhysicalDeviceFeatures2(gpu_, &features);
  halves.shaderInt8 = VK_FALSE;

  // The reductions work with any size of subgroup, but gain nothing from tiny ones.
  abilities_ = {(subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                    (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) &&
                    subgroups.subgroupSize >= 8,
                halves.shaderFloat16 == VK_TRUE, host.minImportedHostPointerAlignment};
  description_ = {.device = properties_.deviceName,
                  .driver = concat(properties_.deviceName, ", driver ", properties_.driverVersion, ' ',
                                   to_hex(ids.driverUUID), '-', to_hex(properties_.pipelineCacheUUID)),
                  .capabilities = {concat("Vulkan ", VK_VERSION_MAJOR(properties_.apiVersion), '.',
                                          VK_VERSION_MINOR(properties_.apiVersion)),
                                   "buffers of " + format_bytes(limits().maxStorageBufferRange)}};
  std::vector<std::string>& can = description_.capabilities;
  if (abilities_.subgroups) can.push_back(concat("subgroups of ", subgroups.subgroupSize));
  if (abilities_.halves) can.emplace_back("float16");
  if (imports) can.emplace_back("imports memory");
  if (properties_.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) can.emplace_back("emulated on the CPU");

  const float priority = 0.5f;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = family_,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = abilities_.halves ? &halves : nullptr,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = static_cast<uint32_t>(enabled.size()),
                                   .ppEnabledExtensionNames = enabled.data()};
  VkDevice made = VK_NULL_HANDLE;
  LINNET_TRY(checked(vk_.CreateDevice(gpu_, &info, nullptr, &made), "opening the device"));
  device_ = made;
  vk_.GetDeviceQueue(device_, family_, 0, &queue_);
  return {};
}

Status Device::submit(VkCommandBuffer commands, VkFence fence) const {
  const VkSubmitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  return checked(vk_.QueueSubmit(queue_, 1, &info, fence), "submitting work");
}

}  // namespace linnet::vulkan
