#pragma once

#include "grammar/dfa.h"

namespace linnet {

enum class RegexMatch { kWhole, kAnywhere };

// The texts that an ECMAScript regular expression matches. What no finite automaton can do, or is not built,
// is kUnsupported. `pattern` is valid UTF-8.
Result<Dfa> compile_regex(std::string_view pattern, RegexMatch match = RegexMatch::kWhole);

}  // namespace linnet
