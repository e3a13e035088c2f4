#pragma once

#include "text/jinja/syntax.h"

namespace linnet::jinja {

// `program` must be new. Throws a Failure.
void parse_program(std::string_view source, Program& program);

}  // namespace linnet::jinja
