#pragma once

#include "compiler/planning/mix.h"
#include "compiler/workshop.h"

namespace linnet {

// Whether any matrix or table of the source is stored in ggml's blocks.
bool is_quantised(const Source& source);

// The types that hold a quantised source's values.
struct CarriedMix {
  Mix types;
  std::string name;  // As Provenance::weights.
};

// Tells the user of the matrices that are widened, or that have no blocks and so must be rounded.
Result<CarriedMix> carried_mix(const Workshop& workshop, const CompileOptions& options);

}  // namespace linnet
