#pragma once

// `bench` with no --minutes: the engine's speed at its best.

#include "cli/models.h"

namespace linnet::cli {

Result<Json> measure_rates(const BenchOptions& options, const Home& home, const Path& path);
std::string rates_text(const Json& report, const BenchOptions& options);

}  // namespace linnet::cli
