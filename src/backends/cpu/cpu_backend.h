#pragma once

#include <memory>

#include "backends/cpu/workspace.h"

namespace linnet {

// Reserves all its scratch memory now. The program, the kernels and the pool must outlive it.
Result<std::unique_ptr<Backend>> make_cpu_backend(const CpuContext& context);
// How much that is. The program needs no data.
uint64_t cpu_backend_bytes(const CpuContext& context);

}  // namespace linnet
