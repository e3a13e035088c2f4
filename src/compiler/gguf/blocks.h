#pragma once

// The types in which ggml stores a tensor's rows. A type is ggml's number for it.

#include <optional>
#include <span>

#include "base/bytes.h"
#include "kernels/strips.h"

namespace linnet {

struct BlockType {
  const char* name;       // As llama.cpp prints it: "Q4_K".
  size_t weights, bytes;  // Of one block. A float type's block is one weight.
  bool supported;
  // The grouped type that holds its values exactly. A float type has none.
  std::optional<WeightType> carrier;

  bool is_ternary() const { return name[0] == 'T'; }
};
// Nothing for a number that ggml does not use.
std::optional<BlockType> block_type(uint32_t type);

// Whole blocks of a type that has a carrier, as strips of that.
void read_strips(uint32_t type, Bytes blocks, std::span<Strip> into);

// Whole blocks of a supported type, as floats.
void dequantise_blocks(uint32_t type, Bytes blocks, std::span<float> into);

}  // namespace linnet
