#include "grammar/utf8_ranges.h"

#include "base/utf8.h"

namespace linnet {
namespace {

// The last character of the range's first part, within which each byte varies on its own.
Symbol end_of_even_part(SymbolRange range) {
  for (const Symbol last_of_length : {0x7Fu, 0x7FFu, 0xFFFFu}) {
    if (range.low <= last_of_length) range.high = std::min(range.high, last_of_length);
  }
  if (range.high <= 0x7F) return range.high;
  for (const Symbol tail : {0x3Fu, 0xFFFu, 0x3FFFFu}) {
    if ((range.low | tail) >= range.high) break;
    if ((range.low & tail) != 0) return range.low | tail;
  }
  for (const Symbol tail : {0x3FFFFu, 0xFFFu, 0x3Fu}) {
    if ((range.low | tail) < range.high && (range.high & tail) != tail) range.high = (range.high & ~tail) - 1;
  }
  return range.high;
}

}  // namespace

std::vector<ByteRanges> utf8_ranges(const SymbolSet& characters) {
  std::vector<ByteRanges> all;
  for (auto [low, high] : common_symbols(characters, {{0, 0xD7FF}, {0xE000, kLastCharacter}})) {
    for (Symbol last = 0; low <= high; low = last + 1) {
      last = end_of_even_part({low, high});
      std::string from, to;
      append_utf8(from, low);
      append_utf8(to, last);
      ByteRanges& bytes = all.emplace_back();
      for (size_t i = 0; i < from.size(); ++i)
        bytes.push_back({static_cast<uint8_t>(from[i]), static_cast<uint8_t>(to[i])});
    }
  }
  return all;
}

}  // namespace linnet
