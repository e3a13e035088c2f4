#pragma once

#include <cstdint>
#include <vector>

namespace linnet {

// What an edge of an automaton reads: a character, a single byte, or a whole match of a rule.
using Symbol = uint32_t;
using RuleId = uint32_t;

inline constexpr Symbol kLastCharacter = 0x10FFFF, kFirstByte = 0x110000, kFirstCall = kFirstByte + 256;
// No UTF-8 has this byte. It stands before a control token's spelling, so that no text can match one.
inline constexpr uint8_t kControlMark = 0xFF;

constexpr Symbol byte_symbol(uint8_t byte) {
  return kFirstByte + byte;
}
constexpr Symbol call_symbol(RuleId rule) {
  return kFirstCall + rule;
}

struct SymbolRange {
  Symbol low, high;  // Both are in it.
  auto operator<=>(const SymbolRange&) const = default;
};
using SymbolSet = std::vector<SymbolRange>;

// In order, and with no two ranges that touch.
SymbolSet merged(SymbolSet set);
SymbolSet other_characters(const SymbolSet& set);
SymbolSet common_symbols(const SymbolSet& set, const SymbolSet& other);

}  // namespace linnet
