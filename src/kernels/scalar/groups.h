#pragma once

#include "kernels/kernels.h"

namespace linnet {

// The reference for the grouped types' int8 products, and for their input.
void add_scalar_groups(Kernels& kernels);

}  // namespace linnet
