#pragma once

#include <map>

#include "compiler/families/graph.h"
#include "platform/file.h"

namespace linnet {

// For each operation that multiplies a layer's matrices, by index: the mean square of each column of its
// input.
using ImportanceMatrix = std::map<size_t, std::vector<float>>;

// Reads what llama-imatrix writes, as GGUF or in its older format. A file for another model is refused.
Result<ImportanceMatrix> read_imatrix(const Path& path, const Graph& graph);

}  // namespace linnet
