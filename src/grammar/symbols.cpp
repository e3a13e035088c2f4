#include "grammar/symbols.h"

#include <algorithm>

namespace linnet {

SymbolSet plain_characters() {
  return other_characters({kEscapedCharacters.begin(), kEscapedCharacters.end()});
}

SymbolSet merged(SymbolSet set) {
  std::ranges::sort(set);
  SymbolSet joined;
  for (const SymbolRange& range : set) {
    if (!joined.empty() && range.low <= joined.back().high + 1) {
      joined.back().high = std::max(joined.back().high, range.high);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

SymbolSet other_characters(const SymbolSet& set) {
  SymbolSet others;
  Symbol next = 0;
  for (const auto [low, high] : merged(set)) {
    if (low > next) others.push_back({next, low - 1});
    next = high + 1;
  }
  if (next <= kLastCharacter) others.push_back({next, kLastCharacter});
  return others;
}

SymbolSet common_symbols(const SymbolSet& set, const SymbolSet& other) {
  SymbolSet common;
  for (const SymbolRange& a : set) {
    for (const SymbolRange& b : other) {
      const SymbolRange both = {std::max(a.low, b.low), std::min(a.high, b.high)};
      if (both.low <= both.high) common.push_back(both);
    }
  }
  return merged(std::move(common));
}

}  // namespace linnet
