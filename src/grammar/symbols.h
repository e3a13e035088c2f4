#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "text/marked_text.h"

namespace linnet {

// What an edge of an automaton reads: a character, a single byte, or a whole match of a rule.
using Symbol = uint32_t;
using RuleId = uint32_t;

inline constexpr Symbol kLastCharacter = 0x10FFFF, kFirstByte = 0x110000, kFirstCall = kFirstByte + 256;

constexpr Symbol byte_symbol(uint8_t byte) {
  return kFirstByte + byte;
}
constexpr Symbol call_symbol(RuleId rule) {
  return kFirstCall + rule;
}
// A grammar reads a control token as this and then its spelling.
inline constexpr Symbol kControlSymbol = byte_symbol(kControlStart);

struct SymbolRange {
  Symbol low, high;  // Both are in it.
  auto operator<=>(const SymbolRange&) const = default;
};
using SymbolSet = std::vector<SymbolRange>;

// What a JSON string cannot hold as it is.
inline constexpr std::array<SymbolRange, 3> kEscapedCharacters = {{{0, ' ' - 1}, {'"', '"'}, {'\\', '\\'}}};
SymbolSet plain_characters();

// In order, and with no two ranges that touch.
SymbolSet merged(SymbolSet set);
SymbolSet other_characters(const SymbolSet& set);
SymbolSet common_symbols(const SymbolSet& set, const SymbolSet& other);

}  // namespace linnet
