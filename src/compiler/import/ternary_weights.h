#pragma once

#include <memory>

#include "base/json_fwd.h"
#include "compiler/import/checkpoint.h"

namespace linnet {

// The weights that BitNet's layers multiply by: unpacked if they are stored four to a byte, and rounded to
// three values if they are stored as they were trained. `settings` is config.json's "quantization_config".
Result<std::unique_ptr<Weights>> ternary_weights(Checkpoint checkpoint, const Json& settings);

}  // namespace linnet
