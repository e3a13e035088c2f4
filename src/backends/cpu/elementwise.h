#pragma once

// The operations that work on each token's values alone, and multiply no matrix.

#include "backends/cpu/workspace.h"

namespace linnet {

void run_norm(const CpuContext& context, const NormOp& op, const Batch& batch, Rows rows);
void run_gate(const CpuContext& context, const GateOp& op, const Batch& batch, Rows rows);

}  // namespace linnet
