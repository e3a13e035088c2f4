#pragma once

// The schema, grammar or regular expression that `run` holds its answers to, and its tools.

#include "cli/runtime.h"

namespace linnet::cli {

// The text of its file, if it has one.
Result<std::string> read_form(const FormOptions& options);
Result<std::string> read_tools_file(const ToolOptions& options);
// Null if none was asked for.
Result<GrammarHandle> compile_form(const linnet_model* model, const FormOptions& options,
                                   std::string_view source);

}  // namespace linnet::cli
