#pragma once

// A plan's operations as calls of the shaders.

#include "backends/vulkan/interface.h"
#include "backends/vulkan/op_weights.h"

namespace linnet::vulkan {

// Where things lie in the arena's buffer and the chunk's, in words. The arena is the plan's own for
// kChunkRows rows, and then room for a matrix's input, the scales of its rows, and the second product of a
// gated operation.
struct Layout {
  explicit Layout(const Plan& plan);

  size_t input, row_scales, second_product, arena_words;
  std::vector<size_t> angles;  // For each RoPE, after the header.
  size_t chunk_words;
};

struct Dispatch {
  Shader shader;
  std::vector<uint32_t> constants;
  std::vector<uint8_t> arguments;
  size_t groups_x, groups_y;
  uint64_t multiplications;  // At the most. It tells how long it may take.
};

struct DispatchContext {
  const Plan& plan;
  const Paging& paging;
  const Layout& layout;
  const OpWeights& weights;
  const MirrorPlaces* mirror;  // For attention.
  bool is_decode;
};

bool has_shaders(const Op& op);
// Each may need the results of those before it.
std::vector<Dispatch> dispatches_of(const Op& op, const DispatchContext& context);

}  // namespace linnet::vulkan
