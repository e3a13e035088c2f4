#pragma once

#include "compiler/families/config.h"
#include "compiler/families/graph.h"

namespace linnet {

// A linear layer of the source, or some of its rows: NAME.weight and, if wanted, NAME.bias.
struct Part {
  std::string name;
  Role role;
  uint32_t rows;
  bool bias = false;
  uint32_t stored_rows = rows;
  Slice slice;
};

// Adds tensors, buffers and operations to a graph. Names of tensors follow `prefix`.
class GraphBuilder {
 public:
  GraphBuilder(const Json& text_config, const HasTensor& has_tensor)
      : config(text_config), has_tensor_(has_tensor) {}

  bool has_tensor(std::string_view name) const { return has_tensor_ && has_tensor_(name); }
  uint32_t width(BufferId id) const { return graph.plan.buffers[id].width; }

  BufferId add_buffer(uint32_t width);
  TensorId add_vector(Origin origin, uint32_t length);
  TensorId add_vector(std::string_view name, uint32_t length) {
    return add_vector({concat(name), {length}}, length);
  }
  Table add_table(std::string_view name, uint32_t rows, uint32_t columns);
  Projection add_projection(const Part& part, const Input& input);
  void add(Op op) { graph.plan.ops.push_back(std::move(op)); }

  // One operation, with a new buffer for each part.
  std::vector<BufferId> project(const Input& input, const std::vector<Part>& parts);
  // Each channel of `in` with the taps in NAME.weight.
  BufferId convolve(BufferId in, std::string_view name, uint32_t length, bool bias, Activation activation);

  Config config;
  Graph graph;
  std::string prefix;
  size_t layer = 0;

 private:
  TensorId add_tensor(Origin origin, WeightType type, uint32_t rows, uint32_t columns, Role role);

  const HasTensor& has_tensor_;
};

}  // namespace linnet
