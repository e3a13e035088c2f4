#pragma once

#include <cstdint>
#include <span>

namespace linnet {

using Token = int32_t;

// How many tokens both start with.
inline size_t common_start(std::span<const Token> a, std::span<const Token> b) {
  size_t count = 0;
  while (count < a.size() && count < b.size() && a[count] == b[count]) ++count;
  return count;
}

}  // namespace linnet
