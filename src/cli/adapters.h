#pragma once

#include "cli/runtime.h"

namespace linnet::cli {

// Under the user's trusted keys. Null if `path` is empty.
Result<AdapterHandle> open_adapter(linnet_model* model, const Path& path);

}  // namespace linnet::cli
