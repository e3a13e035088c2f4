#pragma once

#include <string>
#include <vector>

namespace linnet {

// "Spelled text" is UTF-8 in which each control token is its spelling between these bytes. No UTF-8 has them,
// so no user's text can pass for one.
inline constexpr char kControlStart = '\xFF', kControlEnd = '\xFE';

// A prompt that remembers which of its bytes came from messages rather than from the template.
// No control token may be formed from such a byte.
struct MarkedText {
  struct Range {
    size_t begin, end;
    bool operator==(const Range&) const = default;
  };

  std::string text;
  std::vector<Range> literal;  // Sorted, disjoint and not empty.
};

}  // namespace linnet
