#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace linnet::cli {

struct Finished {
  int status;  // Its exit status, or 128 and the signal that ended it.
  std::string output;
};

// Runs a program from the PATH, with no shell and no input. Its standard error is ours. Ctrl-C ends it, and
// gives kCancelled.
Result<Finished> run_program(const std::vector<std::string>& words);

// As a POSIX shell reads them back.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace linnet::cli
