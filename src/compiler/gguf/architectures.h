#pragma once

#include "compiler/gguf/header.h"

namespace linnet {

// The config.json of the model in a GGUF file. An unsupported architecture or option is refused by name.
Result<Json> gguf_config(const GgufHeader& header);

}  // namespace linnet
