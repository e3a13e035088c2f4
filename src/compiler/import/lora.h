#pragma once

#include <map>

#include "compiler/families/graph.h"
#include "platform/file.h"

namespace linnet {

// What a LoRA adapter adds to one of a graph's matrices: scale * up * down.
struct LoraPair {
  size_t rank = 0;
  float scale = 1;
  std::vector<float> down, up;  // [rank][columns], and [rows][rank].
};
using Lora = std::map<TensorId, LoraPair>;

// From a folder in PEFT's layout. An option or a tensor that would go unused is refused by name.
Result<Lora> read_lora(const Path& folder, const Graph& graph);

// Fails if `output` is one of the files that read_lora reads.
Status refuse_to_overwrite_lora(const Path& folder, const Path& output);

}  // namespace linnet
