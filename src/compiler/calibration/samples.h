#pragma once

#include "compiler/import/source.h"
#include "text/token.h"

namespace linnet {

using Sample = std::vector<Token>;

inline constexpr size_t kMaxSampleTokens = 512;

// JSON Lines that we wrote: chat, prose, code and other languages, mixed so that any prefix has some of each.
std::string_view built_in_calibration();
// More of the same, on other topics, that is only ever used to measure.
std::string_view built_in_held_out();

// A user's file as JSON Lines. Plain text becomes one record.
Result<std::string> read_calibration_file(const Path& path);

// The first `tokens` tokens of JSON Lines of {"text": ...} and {"messages": [...]}, as this model sees them.
Result<std::vector<Sample>> tokenize_samples(const Source& source, std::string_view lines, size_t tokens);

}  // namespace linnet
