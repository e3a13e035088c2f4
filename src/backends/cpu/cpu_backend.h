#pragma once

#include <memory>

#include "backends/cpu/workspace.h"

namespace linnet {

// Reserves all its scratch memory now. The program, the kernels and the pool must outlive it.
std::unique_ptr<Backend> make_cpu_backend(const CpuContext& context);

}  // namespace linnet
