#pragma once

#include "platform/file.h"

namespace linnet {

// What this process could take without pushing anything out but cached files: the system's figure, cut to
// what its control groups have left. Where the system gives none, half of all the memory.
// `root` stands for "/".
uint64_t available_memory(const Path& root = "/");

// The most memory that this process has had resident, mapped files included.
uint64_t peak_resident_bytes();

}  // namespace linnet
