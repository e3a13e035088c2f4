#pragma once

#include "text/jinja/builtins.h"

// Format strings. Marks come from both the format and its arguments.
namespace linnet::jinja {

// `format % arguments`
Value format_percent(Budget& budget, const Text& format, const Value& arguments);
// `format.format(arguments)`
Value format_braces(Budget& budget, const Text& format, const Arguments& arguments);
// strftime in the local time zone, with English names.
Value format_time(Budget& budget, const Text& format, int64_t unix_seconds);

}  // namespace linnet::jinja
