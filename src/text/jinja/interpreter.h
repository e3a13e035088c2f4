#pragma once

#include "text/jinja/syntax.h"

namespace linnet::jinja {

// `variables` have string keys; `now` is in Unix seconds. Throws a Failure.
Text run_program(const Program& program, Budget& budget, const Entries& variables, int64_t now);

}  // namespace linnet::jinja
