#pragma once

#include <string>

#include "base/json_fwd.h"

namespace linnet::cli {

// An SVG of rate, memory and temperature over time, with a line for each named report of a sustained run.
std::string chart_of(const Json& cases);

}  // namespace linnet::cli
