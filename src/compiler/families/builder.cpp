#include "compiler/families/builder.h"

namespace linnet {

TensorId GraphBuilder::add_tensor(Origin origin, WeightType type, uint32_t rows, uint32_t columns,
                                  Role role) {
  origin.name.insert(0, prefix);
  const bool is_slice = origin.slice.run != Slice().run;
  graph.plan.tensors.push_back(
      {is_slice ? concat(origin.name, ".from_", origin.slice.first) : origin.name, type, rows, columns});
  graph.places.push_back({role, layer});
  graph.origins.push_back(std::move(origin));
  return graph.plan.tensors.size() - 1;
}

BufferId GraphBuilder::add_buffer(uint32_t width) {
  graph.plan.buffers.push_back({width});
  return graph.plan.buffers.size() - 1;
}

TensorId GraphBuilder::add_vector(Origin origin, uint32_t length) {
  return add_tensor(std::move(origin), WeightType::kRowsF32, 1, length, Role::kOther);
}

Table GraphBuilder::add_table(std::string_view name, uint32_t rows, uint32_t columns) {
  return {
      add_tensor({std::string(name), {rows, columns}}, WeightType::kRowsF32, rows, columns, Role::kOther)};
}

Projection GraphBuilder::add_projection(const Part& part, const Input& input) {
  const uint32_t columns = width(input.buffer);
  Projection projection = {add_tensor({part.name + ".weight", {part.stored_rows, columns}, part.slice},
                                      WeightType::kF32, part.rows, columns, part.role)};
  if (part.bias)
    projection.bias = add_vector({part.name + ".bias", {part.stored_rows}, part.slice}, part.rows);
  return projection;
}

std::vector<BufferId> GraphBuilder::project(const Input& input, const std::vector<Part>& parts) {
  LinearOp op = {input};
  for (const Part& part : parts) {
    op.projections.push_back(add_projection(part, input));
    op.outs.push_back(add_buffer(part.rows));
  }
  add(op);
  return op.outs;
}

BufferId GraphBuilder::convolve(BufferId in, std::string_view name, uint32_t length, bool bias,
                                Activation activation) {
  const uint32_t channels = width(in);
  ConvolutionOp op = {.in = in, .out = add_buffer(channels), .length = length, .activation = activation};
  op.taps = add_vector({.name = concat(name, ".weight"), .shape = {channels, length}, .transposed = true},
                       length * channels);
  if (bias) op.bias = add_vector(concat(name, ".bias"), channels);
  add(op);
  return op.out;
}

}  // namespace linnet
