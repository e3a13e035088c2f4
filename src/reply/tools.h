#pragma once

#include "base/json_fwd.h"
#include "base/result.h"

namespace linnet {

inline constexpr size_t kMaxTools = 512, kMaxToolNameBytes = 128;

struct ToolCall {
  std::string_view name, arguments;  // The second is a JSON object.
};

// The bytes at the start of `text` that could be a tool's name.
size_t tool_name_length(std::string_view text);
Status check_tool_name(std::string_view name);

// A list of functions, each alone or wrapped, as [{"type": "function", "function": {"name",
// "parameters"...}}], which templates expect.
Result<Json> read_tools(std::string_view text);
// Of one that has been read.
const std::string& name_of_tool(const Json& tool);
const Json& parameters_of_tool(const Json& tool);

}  // namespace linnet
