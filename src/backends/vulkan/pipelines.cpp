#include "backends/vulkan/pipelines.h"

namespace linnet::vulkan {
namespace {

// SPIR-V, which the build makes from shaders/.
constexpr uint32_t kTransformCode[] =
#include "transform.inc"
    ;
constexpr uint32_t kTransformFasterCode[] =
#include "transform_faster.inc"
    ;
constexpr uint32_t kNormCode[] =
#include "norm.inc"
    ;
constexpr uint32_t kNormFasterCode[] =
#include "norm_faster.inc"
    ;
constexpr uint32_t kCacheWriteCode[] =
#include "cache_write.inc"
    ;
constexpr uint32_t kCacheWriteFasterCode[] =
#include "cache_write_faster.inc"
    ;
constexpr uint32_t kAttentionCode[] =
#include "attention.inc"
    ;
constexpr uint32_t kAttentionFasterCode[] =
#include "attention_faster.inc"
    ;
constexpr uint32_t kGemmCode[] =
#include "gemm.inc"
    ;
constexpr uint32_t kGemmFasterCode[] =
#include "gemm_faster.inc"
    ;
constexpr uint32_t kGemvCode[] =
#include "gemv.inc"
    ;
constexpr uint32_t kGateCode[] =
#include "gate.inc"
    ;

std::span<const uint32_t> code_of(Shader shader, const Device::Abilities& can) {
  using Code = std::span<const uint32_t>;
  switch (shader) {
    case Shader::kTransform: return can.subgroups ? Code(kTransformFasterCode) : kTransformCode;
    case Shader::kNorm: return can.subgroups ? Code(kNormFasterCode) : kNormCode;
    case Shader::kCacheWrite: return can.subgroups ? Code(kCacheWriteFasterCode) : kCacheWriteCode;
    case Shader::kAttention: return can.subgroups ? Code(kAttentionFasterCode) : kAttentionCode;
    case Shader::kGemm: return can.halves ? Code(kGemmFasterCode) : kGemmCode;
    case Shader::kGemv: return kGemvCode;
    case Shader::kGate: break;
  }
  return kGateCode;
}

}  // namespace

Result<std::unique_ptr<Pipelines>> Pipelines::create(std::shared_ptr<const Device> device) {
  const Functions& vk = device->vk();
  auto made = std::make_unique<Pipelines>(std::move(device));
  VkDescriptorSetLayoutBinding bindings[kBindings];
  for (uint32_t i = 0; i < kBindings; ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  LINNET_TRY(made->bindings_.create(
      vk.CreateDescriptorSetLayout,
      VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                      kBindings, bindings},
      "making a layout"));
  const VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kMostArgumentBytes};
  LINNET_TRY(made->layout_.create(vk.CreatePipelineLayout,
                                  VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                             nullptr, 0, 1, &made->bindings(), 1, &arguments},
                                  "making a layout"));
  return made;
}

Pipelines::~Pipelines() {
  for (const auto& [key, pipeline] : made_)
    device_->vk().DestroyPipeline(device_->handle(), pipeline, nullptr);
}

Result<VkPipeline> Pipelines::get(Shader shader, const std::vector<uint32_t>& constants) {
  const std::scoped_lock lock(mutex_);
  VkPipeline& pipeline = made_[{shader, constants}];
  if (pipeline) return pipeline;
  Device::Abilities can = device_->abilities();
  can.halves &= shader == Shader::kGemm && constants[0] < 32;  // Float weights are there to be exact.
  const std::span<const uint32_t> code = code_of(shader, can);
  Owned<VkShaderModule, &Functions::DestroyShaderModule> compiled(*device_);
  LINNET_TRY(compiled.create(device_->vk().CreateShaderModule,
                             VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                                      code.size_bytes(), code.data()},
                             "reading a shader"));
  std::vector<VkSpecializationMapEntry> entries(constants.size());
  for (uint32_t i = 0; i < entries.size(); ++i) entries[i] = {i, u32(i * sizeof(uint32_t)), sizeof(uint32_t)};
  const VkSpecializationInfo values = {u32(entries.size()), entries.data(),
                                       constants.size() * sizeof(uint32_t), constants.data()};
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
                *compiled, "main", &values},
      .layout = layout()};
  LINNET_TRY(checked(
      device_->vk().CreateComputePipelines(device_->handle(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
      "compiling a shader"));
  return pipeline;
}

}  // namespace linnet::vulkan
