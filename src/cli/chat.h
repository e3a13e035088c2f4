#pragma once

#include "cli/generator.h"

namespace linnet::cli {

// Converses on the terminal until the user leaves.
Status chat(const Generator& generator);

}  // namespace linnet::cli
