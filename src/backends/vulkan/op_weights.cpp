#include "backends/vulkan/op_weights.h"

#include <algorithm>

#include "backends/vulkan/interface.h"

namespace linnet::vulkan {

uint64_t OpWeights::copied_bytes(const Plan& plan, size_t op) {
  uint64_t bytes = 1;  // A buffer cannot be empty.
  for (const TensorId id : tensors_of(plan.ops[op])) bytes += plan.tensors[id].bytes();
  return round_up(bytes, Mapping::page_bytes());
}

Result<std::unique_ptr<OpWeights>> OpWeights::load(std::shared_ptr<const Device> device,
                                                   const Program& program, size_t op) {
  auto made = std::make_unique<OpWeights>();
  made->device_ = std::move(device);
  made->ids_ = tensors_of(program.plan.ops[op]);
  if (made->import(program)) return made;
  made->bytes_ = copied_bytes(program.plan, op);
  LINNET_TRY(made->copy(program));
  return made;
}

bool OpWeights::import(const Program& program) {
  // A larger alignment could reach outside the mapping.
  const size_t page = Mapping::page_bytes(), alignment = device_->abilities().import_alignment;
  if (alignment == 0 || alignment > page || ids_.empty()) return false;
  const uint8_t *first = program.data[ids_[0]], *end = first;
  for (const TensorId id : ids_) {
    if (reinterpret_cast<uintptr_t>(program.data[id]) % sizeof(uint32_t) != 0) return false;
    first = std::min(first, program.data[id]);
    end = std::max(end, program.data[id] + program.plan.tensors[id].bytes());
  }
  first -= reinterpret_cast<uintptr_t>(first) % page;
  // Many drivers take only memory that they could write.
  Result<Storage> imported =
      Storage::import(*device_, {first, round_up(static_cast<size_t>(end - first), page)});
  if (!imported.ok()) return false;
  storage_.emplace(*std::move(imported));
  for (const TensorId id : ids_) words_.push_back(u32((program.data[id] - first) / sizeof(uint32_t)));
  return true;
}

Status OpWeights::copy(const Program& program) {
  LINNET_ASSIGN(Storage storage, Storage::create(*device_, bytes_, Storage::Use::kWrittenOnce));
  size_t at = 0;
  for (const TensorId id : ids_) {
    const size_t bytes = program.plan.tensors[id].bytes();
    std::memcpy(storage.data() + at, program.data[id], bytes);
    words_.push_back(u32(std::exchange(at, at + bytes) / sizeof(uint32_t)));
  }
  storage_.emplace(std::move(storage));
  return {};
}

uint32_t OpWeights::word_of(std::optional<TensorId> id) const {
  return id ? words_[std::ranges::find(ids_, *id) - ids_.begin()] : kAbsent;
}

}  // namespace linnet::vulkan
