#pragma once

#include "compiler/import/source.h"
#include "text/token.h"

namespace linnet {

using Sample = std::vector<Token>;

inline constexpr size_t kMaxSampleTokens = 512;

// JSON Lines that we wrote: chat, prose, code and other languages, mixed so that any prefix has some of each.
std::string_view built_in_calibration();

// The first `tokens` tokens of JSON Lines of {"text": ...} and {"messages": [...]}, as this model sees them.
Result<std::vector<Sample>> tokenize_samples(const Source& source, std::string_view lines, size_t tokens);

}  // namespace linnet
