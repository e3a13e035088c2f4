#include "backends/vulkan/command_runner.h"

#include <set>

#include "backends/rope.h"
#include "platform/watchdog.h"

namespace linnet::vulkan {
namespace {

// A slow phone's GPU takes about a tenth of a second for so many. Systems reset one that is busy for two.
constexpr uint64_t kSubmissionMultiplications = uint64_t{1} << 31;
// For the driver's record of an operation's commands.
constexpr uint64_t kCommandBytes = uint64_t{16} << 10;

std::set<size_t> caches_of(const Plan& plan, std::span<const Accelerator::Task> tasks) {
  std::set<size_t> caches;
  for (const Accelerator::Task& task : tasks) {
    for (size_t op = task.segment.first; op < task.segment.end; ++op) {
      if (const auto* attention = std::get_if<AttentionOp>(&plan.ops[op])) caches.insert(attention->cache);
    }
  }
  return caches;
}

size_t operations_in(std::span<const Accelerator::Task> tasks) {
  size_t count = 0;
  for (const Accelerator::Task& task : tasks) count += task.segment.end - task.segment.first;
  return count;
}

}  // namespace

uint64_t CommandRunner::bytes(const Plan& plan, const Paging& paging,
                              std::span<const Accelerator::Task> tasks) {
  const Layout layout(plan);
  uint64_t bytes =
      sizeof(uint32_t) * (layout.arena_words + layout.chunk_words) + kCommandBytes * operations_in(tasks);
  for (const size_t cache : caches_of(plan, tasks)) bytes += CacheMirror::bytes(paging, cache);
  return bytes;
}

CommandRunner::CommandRunner(std::shared_ptr<Pipelines> pipelines, const Plan& plan, double timeout_seconds)
    : pipelines_(std::move(pipelines)),
      device_(pipelines_->device()),
      vk_(device_.vk()),
      plan_(plan),
      layout_(plan),
      timeout_seconds_(timeout_seconds),
      mirrors_(plan.caches.size()) {}

CommandRunner::~CommandRunner() {
  if (is_pending_) vk_.WaitForFences(device_.handle(), 1, &*fence_, VK_TRUE, UINT64_MAX);
}

Status CommandRunner::record(const Kernels& kernels, const Paging& paging,
                             std::vector<Accelerator::Task> tasks) {
  for (const auto& [storage, words] :
       {std::pair(&arena_, layout_.arena_words), std::pair(&chunk_, layout_.chunk_words)}) {
    LINNET_ASSIGN(Storage made, Storage::create(device_, sizeof(uint32_t) * words, Storage::Use::kReadBack));
    storage->emplace(std::move(made));
  }
  for (const size_t cache : caches_of(plan_, tasks)) {
    LINNET_ASSIGN(CacheMirror mirror, CacheMirror::create(device_, kernels, paging, cache));
    mirrors_[cache].emplace(std::move(mirror));
  }
  const uint32_t sets = u32(operations_in(tasks));
  const VkDescriptorPoolSize buffers = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kBindings * sets};
  LINNET_TRY(descriptors_.create(vk_.CreateDescriptorPool,
                                 VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                            nullptr, 0, sets, 1, &buffers},
                                 "making descriptors"));
  LINNET_TRY(commands_.create(
      vk_.CreateCommandPool,
      VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, device_.queue_family()},
      "recording"));
  LINNET_TRY(fence_.create(vk_.CreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                           "making a fence"));
  for (Accelerator::Task& task : tasks) {
    const Crossing crossing(plan_, task.segment);
    LINNET_TRY(record(recordings_.emplace_back(Recording{std::move(task), crossing}), paging));
  }
  return {};
}

Result<VkDescriptorSet> CommandRunner::bind(const OpWeights& weights, const CacheMirror* mirror) const {
  const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                            *descriptors_, 1, &pipelines_->bindings()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  LINNET_TRY(checked(vk_.AllocateDescriptorSets(device_.handle(), &info, &set), "making descriptors"));
  const VkBuffer buffers[kBindings] = {weights.handle(), arena_->handle(),
                                       mirror ? mirror->handle() : arena_->handle(), chunk_->handle()};
  for (uint32_t binding = 0; binding < kBindings; ++binding) {
    const VkDescriptorBufferInfo whole = {buffers[binding], 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = set,
                                        .dstBinding = binding,
                                        .descriptorCount = 1,
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = &whole};
    vk_.UpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
  }
  return set;
}

Status CommandRunner::begin_submission(Recording& recording) const {
  const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                            *commands_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer& commands = recording.submissions.emplace_back();
  LINNET_TRY(checked(vk_.AllocateCommandBuffers(device_.handle(), &info, &commands), "recording"));
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  return checked(vk_.BeginCommandBuffer(commands, &begin), "recording");
}

Status CommandRunner::end_submission(VkCommandBuffer commands) const {
  const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
  vk_.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, nullptr, 0, nullptr);
  return checked(vk_.EndCommandBuffer(commands), "recording");
}

Status CommandRunner::record(Recording& recording, const Paging& paging) const {
  const auto& [segment, is_decode, all_weights] = recording.task;
  const VkMemoryBarrier in_order = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  LINNET_TRY(begin_submission(recording));
  uint64_t work = 0;
  for (size_t index = segment.first; index < segment.end; ++index) {
    const auto& weights = static_cast<const OpWeights&>(*all_weights[index - segment.first]);
    const auto* attention = std::get_if<AttentionOp>(&plan_.ops[index]);
    const CacheMirror* mirror = attention ? &*mirrors_[attention->cache] : nullptr;
    if (attention) recording.attention.push_back(attention);
    LINNET_ASSIGN(VkDescriptorSet set, bind(weights, mirror));
    for (const Dispatch& dispatch :
         dispatches_of(plan_.ops[index],
                       {plan_, paging, layout_, weights, mirror ? &mirror->places() : nullptr, is_decode})) {
      if (work > 0 && work + dispatch.multiplications > kSubmissionMultiplications) {
        LINNET_TRY(end_submission(recording.submissions.back()));
        LINNET_TRY(begin_submission(recording));
        work = 0;
      }
      work += dispatch.multiplications;
      LINNET_ASSIGN(VkPipeline pipeline, pipelines_->get(dispatch.shader, dispatch.constants));
      VkCommandBuffer commands = recording.submissions.back();
      vk_.CmdPipelineBarrier(commands, kCompute, kCompute, 0, 1, &in_order, 0, nullptr, 0, nullptr);
      vk_.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
      vk_.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_->layout(), 0, 1, &set, 0,
                                nullptr);
      vk_.CmdPushConstants(commands, pipelines_->layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           u32(dispatch.arguments.size()), dispatch.arguments.data());
      vk_.CmdDispatch(commands, u32(dispatch.groups_x), u32(dispatch.groups_y), 1);
    }
  }
  return end_submission(recording.submissions.back());
}

void CommandRunner::describe_chunk(const Recording& recording, const Batch& batch, size_t first_row,
                                   size_t rows) const {
  const Extent& extent = batch.cache->extent();
  store(chunk_->data(),
        ChunkHeader{u32(rows), u32(extent.end + first_row), u32(extent.gap_first), u32(extent.gap_end),
                    u32(extent.tiles_before_gap()), u32(extent.tiles_in_gap())});
  for (uint32_t rope = 0; rope < plan_.ropes.size(); ++rope) {
    if (std::ranges::count(recording.attention, rope, &AttentionOp::rope) == 0) continue;
    const size_t step = 2 * plan_.ropes[rope].frequencies.size();
    float* angles = reinterpret_cast<float*>(chunk_->data() + sizeof(ChunkHeader)) + layout_.angles[rope];
    for (size_t row = 0; row < rows; ++row)
      write_rope_angles(plan_.ropes[rope], batch, first_row + row, angles + row * step,
                        angles + (kChunkRows + row) * step);
  }
}

float* CommandRunner::row_of(BufferId id, size_t row) const {
  const Buffer& buffer = plan_.buffers[id];
  return reinterpret_cast<float*>(arena_->data()) + buffer.offset * kChunkRows + row * buffer.stride();
}

Status CommandRunner::submit_and_wait(VkCommandBuffer commands) {
  LINNET_TRY(device_.submit(commands, *fence_));
  const VkResult result = vk_.WaitForFences(device_.handle(), 1, &*fence_, VK_TRUE,
                                            static_cast<uint64_t>(1e9 * timeout_seconds_));
  is_pending_ = result != VK_SUCCESS;
  if (result == VK_TIMEOUT) return timed_out(timeout_seconds_);
  LINNET_TRY(checked(result, "working"));
  return checked(vk_.ResetFences(device_.handle(), 1, &*fence_), "resetting a fence");
}

Status CommandRunner::run(size_t task, const Batch& batch, const Batch& spare,
                          const std::atomic<bool>& cancelled) {
  const Recording& recording = recordings_[task];
  for (size_t first = 0, rows = 0; first < batch.rows(); first += rows) {
    const size_t slot = batch.cache->extent().end + first;
    rows = std::min(batch.rows() - first, kChunkRows - slot % kChunkRows);
    describe_chunk(recording, batch, first, rows);
    // From the spare, since an earlier chunk's outputs may lie where the inputs did.
    for (const BufferId id : recording.crossing.inputs)
      std::copy_n(spare.row(plan_.buffers[id], first), rows * plan_.buffers[id].stride(), row_of(id, 0));
    for (const AttentionOp* op : recording.attention) mirrors_[op->cache]->refresh(*batch.cache, slot);
    for (VkCommandBuffer commands : recording.submissions) {
      if (cancelled) return Error{ErrorCode::kCancelled, "cancelled"};
      LINNET_TRY(submit_and_wait(commands));
    }
    for (const AttentionOp* op : recording.attention) {
      if (op->keys) mirrors_[op->cache]->write_back(*batch.cache, slot);
    }
    for (const BufferId id : recording.crossing.outputs) {
      for (size_t row = 0; row < rows; ++row)
        std::copy_n(row_of(id, row), plan_.buffers[id].width, batch.row(plan_.buffers[id], first + row));
    }
  }
  return {};
}

}  // namespace linnet::vulkan
