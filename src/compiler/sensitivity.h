#pragma once

#include "compiler/variant.h"

namespace linnet {

// The 2-bit model whose tensors are tried, a few at a time, in the carrier.
Variant probe_variant(const Plan& plan);

// How many times measure_sensitivities takes its samples through the whole model, roughly.
size_t sensitivity_passes(const Graph& graph);

// The shelf must hold the carrier and the probe.
Result<Sensitivities> measure_sensitivities(const Workshop& workshop, std::vector<Sample> samples);

}  // namespace linnet
