#include "compiler/planning/piece.h"

#include <algorithm>

namespace linnet {

Result<TensorId> Piece::add(Tensor tensor) {
  LINNET_ASSIGN(Mapping memory, Mapping::sparse(tensor.bytes()));
  return add(std::move(tensor), std::move(memory));
}

TensorId Piece::add(Tensor tensor, Mapping contents) {
  data.push_back(std::move(contents));
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size() - 1);
}

Result<TensorId> Piece::add_vector(std::string name, std::span<const float> values) {
  LINNET_ASSIGN(const TensorId id,
                add({std::move(name), WeightType::kRowsF32, 1, static_cast<uint32_t>(values.size())}));
  std::ranges::copy(bytes_of(values), data[id].data());
  return id;
}

Program Piece::program(const Plan& plan, size_t index) const {
  Program program = {{tensors, plan.buffers, plan.caches, plan.ropes, plan.long_after, {ops.at(index)}}};
  for (const Mapping& memory : data) program.data.push_back(memory.data());
  return program;
}

}  // namespace linnet
