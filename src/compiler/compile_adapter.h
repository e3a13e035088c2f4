#pragma once

#include "compiler/compile.h"

namespace linnet {

// Writes options.lora as a file of its own, which suits every compile of the source. Of a folder, only
// config.json is read. The output appears whole or not at all.
Status compile_adapter(const CompileOptions& options, const SigningKey& key);

}  // namespace linnet
