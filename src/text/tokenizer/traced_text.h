#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace linnet::tokenizing {

// A range of bytes.
struct Span {
  size_t size() const { return end - begin; }
  std::string_view of(std::string_view text) const { return text.substr(begin, size()); }

  size_t begin, end;
};

// What is known about the input that a byte stems from.
using ByteOrigin = uint8_t;
inline constexpr ByteOrigin kLiteral = 1;    // It must not become part of a control token.
inline constexpr ByteOrigin kFromStart = 2;  // It was the first character of the whole text.

// Valid UTF-8 whose bytes keep their origins through normalisation.
struct TracedText {
  TracedText slice(Span span) const {
    return {std::string(span.of(bytes)), {origins.data() + span.begin, origins.data() + span.end}};
  }
  void append(std::string_view text, ByteOrigin origin) {
    bytes += text;
    origins.resize(bytes.size(), origin);
  }
  void append(const TracedText& other, Span span) {
    bytes += span.of(other.bytes);
    origins.insert(origins.end(), other.origins.data() + span.begin, other.origins.data() + span.end);
  }
  ByteOrigin origin_of(Span span) const {
    ByteOrigin all = 0;
    for (size_t i = span.begin; i < span.end; ++i) all |= origins[i];
    return all;
  }

  std::string bytes;
  std::vector<ByteOrigin> origins;  // One for each byte.
};

}  // namespace linnet::tokenizing
