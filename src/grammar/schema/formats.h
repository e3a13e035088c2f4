#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace linnet {

// A regular expression for the usual strings of a format: all that it matches have the format, but not the
// other way round. Empty if any string has it, and nothing if it is unknown.
std::optional<std::string> format_pattern(std::string_view format);

}  // namespace linnet
