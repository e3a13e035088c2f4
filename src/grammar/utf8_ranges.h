#pragma once

#include "grammar/symbols.h"

namespace linnet {

// For each byte of a character in turn, the values that it may have.
using ByteRanges = std::vector<SymbolRange>;

// The UTF-8 of a set's characters, less the surrogates.
std::vector<ByteRanges> utf8_ranges(const SymbolSet& characters);

}  // namespace linnet
