#pragma once

#include <map>
#include <span>

#include "format/plan.h"
#include "platform/mapping.h"

namespace linnet {

// An operation in its final form, with its tensors in memory. A tied head brings the embedding with it.
struct Piece {
  std::map<size_t, Op> ops;  // By index in the plan. Their tensor ids index `tensors`.
  std::vector<Tensor> tensors;
  std::vector<Mapping> data;  // Zero until written, and taking no memory until then.

  Result<TensorId> add(Tensor tensor);
  TensorId add(Tensor tensor, Mapping contents);
  Result<TensorId> add_vector(std::string name, std::span<const float> values);

  // A program of the one operation `index`, over the buffers of `plan`.
  Program program(const Plan& plan, size_t index) const;
};

}  // namespace linnet
