#pragma once

#include "compiler/families/graph.h"

namespace linnet {

// Those of `candidates` that any of the globs between the pattern's bars names, by the source's name or by
// llama.cpp's. A glob that names none is an error.
Result<std::vector<TensorId>> tensors_matching(const Graph& graph, std::span<const TensorId> candidates,
                                               std::string_view pattern);

}  // namespace linnet
