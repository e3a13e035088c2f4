#pragma once

#include "cli/runtime.h"
#include "store/home.h"

namespace linnet::cli {

// `eval --text`: prints the perplexity, and the distance from the reference.
Status evaluate_text(const Home& home, linnet_engine* engine, linnet_model* model,
                     const EvalOptions& options);

}  // namespace linnet::cli
