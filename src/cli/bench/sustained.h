#pragma once

// `bench --minutes`: what happens as the work goes on.

#include "cli/models.h"

namespace linnet::cli {

Result<Json> measure_sustained(const BenchOptions& options, const Home& home, const Path& path);
std::string sustained_text(const Json& report);

}  // namespace linnet::cli
