#pragma once

#include "format/directory.h"

namespace linnet {

// What compiling would give, as far as memory and speed go. Its tensors have sizes and places, but no data.
struct Forecast {
  Program program;
  TextSettings text;
  uint64_t file_bytes = 0;
};

// From a config.json or a GGUF header. `weights` is as CompileOptions has it. The tokenizer's size is an
// estimate.
Result<Forecast> forecast_model(const Path& file, const std::string& weights);
Result<Forecast> forecast_config(const Json& config, const std::string& weights);

}  // namespace linnet
