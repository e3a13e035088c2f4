// Stands in for the Vulkan loader, and passes calls on to the real one. The words of LINNET_SHIM, when an
// instance is made, say what it changes:
//   validate  the validation layers watch, synchronisation too, and any complaint aborts
//   plain     the device has Vulkan 1.1 and nothing more, and its buffers are at most 128 MiB
//   small     buffers are at most 256 KiB
//   oom=N     every allocation after the first N fails
//   lose=N, hang=N, crash=N, idle=N
//             what becomes of every submission after the first N; an idle one does no work

#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

std::string words;
std::atomic<long> submissions, allocations;
std::map<VkInstance, VkDebugUtilsMessengerEXT> messengers;

bool says(const char* word) {
  return words.find(word) != std::string::npos;
}

bool is_due(const std::string& fault, long count) {
  const size_t at = words.find(fault + '=');
  return at != std::string::npos && count > std::stol(words.substr(at + fault.size() + 1));
}

void* from_loader(const char* name) {
  static void* const loader = dlopen("libvulkan.so.1", RTLD_NOW);
  return loader ? dlsym(loader, name) : nullptr;
}

#define REAL(name) reinterpret_cast<PFN_vk##name>(from_loader("vk" #name))
#define EXTENSION(owner, name) reinterpret_cast<PFN_vk##name>(REAL(GetInstanceProcAddr)(owner, "vk" #name))

VkBool32 complain(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                  const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  std::fprintf(stderr, "%s\n", data->pMessage);
  std::abort();
}

VkResult CreateInstance(const VkInstanceCreateInfo* given, const VkAllocationCallbacks*, VkInstance* made) {
  const char* text = std::getenv("LINNET_SHIM");
  words = text ? text : "";
  submissions = allocations = 0;
  VkInstanceCreateInfo info = *given;
  const char* layer = "VK_LAYER_KHRONOS_validation";
  std::vector<const char*> extensions(info.ppEnabledExtensionNames,
                                      info.ppEnabledExtensionNames + info.enabledExtensionCount);
  extensions.insert(extensions.end(),
                    {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME});
  const auto synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features = {VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                            &synchronisation};
  if (says("validate")) {
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
  }
  const VkResult result = REAL(CreateInstance)(&info, nullptr, made);
  if (result != VK_SUCCESS || !says("validate")) return result;
  const VkDebugUtilsMessengerCreateInfoEXT listener = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = complain};
  return EXTENSION(*made, CreateDebugUtilsMessengerEXT)(*made, &listener, nullptr, &messengers[*made]);
}

void DestroyInstance(VkInstance owner, const VkAllocationCallbacks*) {
  if (const auto messenger = messengers.extract(owner))
    EXTENSION(owner, DestroyDebugUtilsMessengerEXT)(owner, messenger.mapped(), nullptr);
  REAL(DestroyInstance)(owner, nullptr);
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char* layer, uint32_t* count,
                                            VkExtensionProperties* out) {
  if (!says("plain")) return REAL(EnumerateDeviceExtensionProperties)(gpu, layer, count, out);
  *count = 0;
  return VK_SUCCESS;
}

void GetPhysicalDeviceProperties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties* out) {
  REAL(GetPhysicalDeviceProperties)(gpu, out);
  if (says("plain")) {
    out->apiVersion = VK_API_VERSION_1_1;
    out->limits.maxStorageBufferRange = 128 << 20;
  }
  if (says("small")) out->limits.maxStorageBufferRange = 256 << 10;
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2* out) {
  REAL(GetPhysicalDeviceProperties2)(gpu, out);
  for (auto* next = static_cast<VkBaseOutStructure*>(out->pNext); next && says("plain"); next = next->pNext) {
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
      reinterpret_cast<VkPhysicalDeviceSubgroupProperties*>(next)->supportedOperations =
          VK_SUBGROUP_FEATURE_BASIC_BIT;
  }
}

VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks*,
                        VkDeviceMemory* made) {
  if (is_due("oom", ++allocations)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return REAL(AllocateMemory)(device, info, nullptr, made);
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  const long number = ++submissions;
  if (is_due("crash", number)) std::abort();
  if (is_due("lose", number)) return VK_ERROR_DEVICE_LOST;
  if (is_due("hang", number)) return VK_SUCCESS;  // So the fence is never signalled.
  return REAL(QueueSubmit)(queue, is_due("idle", number) ? 0 : count, infos, fence);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance owner,
                                                                                           const char* name) {
  if (!REAL(GetInstanceProcAddr)) return nullptr;
#define OWN(function) \
  if (std::string_view(name) == "vk" #function) return reinterpret_cast<PFN_vkVoidFunction>(function)
  OWN(CreateInstance);
  OWN(DestroyInstance);
  OWN(EnumerateDeviceExtensionProperties);
  OWN(GetPhysicalDeviceProperties);
  OWN(GetPhysicalDeviceProperties2);
  OWN(AllocateMemory);
  OWN(QueueSubmit);
  return REAL(GetInstanceProcAddr)(owner, name);
}
