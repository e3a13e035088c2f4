#pragma once

// The types in which ggml stores a tensor's rows. A type is ggml's number for it.

#include <optional>
#include <span>

#include "base/bytes.h"

namespace linnet {

struct BlockType {
  const char* name;       // As llama.cpp prints it: "Q4_K".
  size_t weights, bytes;  // Of one block. A float type's block is one weight.
  bool supported;
};
// Nothing for a number that ggml does not use.
std::optional<BlockType> block_type(uint32_t type);

// What every quantised type comes to: weight = scale * level + offset.
struct Strip {
  static constexpr size_t kWeights = 16;

  float scale, offset;
  int8_t levels[kWeights];
};
// Whole blocks of a supported type that is not a float type.
void read_strips(uint32_t type, Bytes blocks, std::span<Strip> into);

// Whole blocks of a supported type, as floats.
void dequantise_blocks(uint32_t type, Bytes blocks, std::span<float> into);

}  // namespace linnet
