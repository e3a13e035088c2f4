#pragma once

#include "cli/runtime.h"
#include "store/home.h"

namespace linnet::cli {

// A session of the model that --reference names, which must have `model`'s vocabulary. Null without the flag.
Result<SessionHandle> open_reference(const Home& home, linnet_engine* engine, const linnet_model* model,
                                     const EvalOptions& options, RuntimeOptions runtime);

}  // namespace linnet::cli
