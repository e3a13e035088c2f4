#pragma once

#include "engine/session_rig.h"
#include "pacing/qualifier.h"

namespace linnet {

// Makes a session like `options` with that share of one phase, which must fit the budget and pass its probes.
// The clock must outlive it.
Result<std::unique_ptr<Stand>> set_up_stand(const std::shared_ptr<const Model>& model, SessionOptions options,
                                            Phase phase, const Share& share, const TuningClock& clock);

}  // namespace linnet
