#pragma once

#include "base/progress.h"
#include "engine/fit.h"
#include "engine/model.h"

namespace linnet {

struct TuningOutcome {
  Tuning tuning;
  Profile profile;  // The engine has kept it, unless the tuning was inconclusive.
  double seconds = 0;
};

// Finds the schedule and the placement for sessions with these options, in about `seconds` (0: the usual
// time). Progress is in milliseconds.
Result<TuningOutcome> tune_model(const std::shared_ptr<const Model>& model, SessionOptions options,
                                 double seconds, const ProgressCallback& progress);

}  // namespace linnet
