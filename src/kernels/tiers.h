#pragma once

#include "kernels/kernels.h"

namespace linnet {

// Each is compiled for its instruction set, so it may be called only on a CPU that has it.
Kernels scalar_kernels();
Kernels avx2_kernels();
Kernels avx512bw_kernels();
Kernels avx512_kernels();
Kernels neon_kernels();
Kernels dotprod_kernels();
Kernels i8mm_kernels();

}  // namespace linnet
