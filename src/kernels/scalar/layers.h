#pragma once

#include "kernels/kernels.h"

namespace linnet {

// The reference for activations, norms, recurrences and the product with f16.
void add_scalar_layers(Kernels& kernels);

}  // namespace linnet
