#pragma once

#include "grammar/rules.h"
#include "grammar/vocabulary.h"

namespace linnet {

// Adds the rules of a grammar in llama.cpp's notation, and returns `root`. `source` is valid UTF-8.
Result<RuleId> add_gbnf(Rules& rules, std::string_view source, const Vocabulary& vocabulary);

}  // namespace linnet
