#pragma once

#include "compiler/calibration/statistics.h"
#include "compiler/quantise/matrix.h"

namespace linnet {

// Error feedback for matrices that meet these inputs through this transform, in runs of at most `reach`
// columns. Its cost grows with the reach. With a reach of one block it needs only the columns' mean squares.
Result<Feedback> measure_feedback(const Workshop& workshop, const InputStatistics& statistics,
                                  const ColumnTransform& transform, size_t reach);

}  // namespace linnet
