#pragma once

#include <memory>

#include "compiler/families/graph.h"
#include "compiler/gguf/parts.h"
#include "compiler/import/weights.h"

namespace linnet {

// The graph's tensors as transformers has them. A tensor that the graph leaves unused is refused, unless it
// is known to take no part in the answer.
Result<std::unique_ptr<Weights>> gguf_weights(GgufParts parts, const Graph& graph);

}  // namespace linnet
