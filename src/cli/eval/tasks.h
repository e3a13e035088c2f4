#pragma once

#include "cli/runtime.h"
#include "store/home.h"

namespace linnet::cli {

// `eval --tasks`: prints how the model and the reference do on the user's tasks.
Status evaluate_tasks(const Home& home, linnet_engine* engine, linnet_model* model,
                      const EvalOptions& options);

}  // namespace linnet::cli
