#pragma once

#include "cli/models.h"

namespace linnet::cli {

// Pushes the static program and a model over adb, runs `command` there, and returns its JSON. A dry run
// prints the steps instead, and returns null.
Result<Json> run_on_device(const Home& home, const char* command, const Path& model,
                           const RuntimeOptions& runtime, const DeviceOptions& device);

}  // namespace linnet::cli
