#pragma once

#include "engine/fit.h"
#include "engine/offload/offloader.h"

namespace linnet {

// Loads and probes each piece of a request. What the NPU refuses goes to the GPU, and what that refuses stays
// on the CPU. It fails if the accelerator that was asked for is left with nothing of a phase, or refuses
// any of a profile's placement. It takes the
// engine's lock. A probe's memory is less than the session's, which is claimed and not yet touched.
Result<Offloader> load_offloader(const Model& model, const Fit& fit, const OffloadRequest& request);

}  // namespace linnet
