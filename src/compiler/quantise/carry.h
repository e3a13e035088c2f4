#pragma once

#include "compiler/workshop.h"

namespace linnet {

// One of the graph's matrices in a grouped type: its blocks rearranged, or if it has none, its values rounded
// to q8_0. A table may be most of a model, so it goes to the shelf, which must be temporary, and takes no
// memory.
Result<Mapping> carry_matrix(const Workshop& workshop, TensorId id, WeightType type);

}  // namespace linnet
