#pragma once

#include "backends/vulkan/storage.h"

namespace linnet::vulkan {

// One operation's tensors in one buffer, packed as the file has them: the mapping itself, or else a copy.
class OpWeights final : public Accelerator::Weights {
 public:
  static uint64_t copied_bytes(const Plan& plan, size_t op);
  static Result<std::unique_ptr<OpWeights>> load(std::shared_ptr<const Device> device, const Program& program,
                                                 size_t op);

  uint64_t bytes() const override { return bytes_; }
  VkBuffer handle() const { return storage_->handle(); }
  // The tensor's first word, or kAbsent.
  uint32_t word_of(std::optional<TensorId> id) const;

 private:
  bool import(const Program& program);
  Status copy(const Program& program);

  std::shared_ptr<const Device> device_;
  std::optional<Storage> storage_;
  std::vector<TensorId> ids_;
  std::vector<uint32_t> words_;
  uint64_t bytes_ = 0;
};

}  // namespace linnet::vulkan
