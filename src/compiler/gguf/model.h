#pragma once

#include "compiler/import/source.h"

namespace linnet {

// Whether a path is named as a GGUF file, or begins as one.
bool is_gguf_source(const Path& path);
// Reads the metadata and the list of tensors. Weights are read as they are asked for.
Result<Source> open_gguf_model(const Path& path);

}  // namespace linnet
