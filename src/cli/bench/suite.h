#pragma once

#include "base/result.h"
#include "cli/options.h"

namespace linnet::cli {

struct BenchCase {
  std::string name;
  BenchOptions options;
};

// The cases of `command.suite`: each is the command, with its members as more flags.
Result<std::vector<BenchCase>> read_suite(const BenchOptions& command);

}  // namespace linnet::cli
