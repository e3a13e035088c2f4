#pragma once

#include <cstdint>
#include <string_view>

// Classes of characters, as the reference tokenizer sees them. All text here must be valid UTF-8.
namespace linnet::tokenizing {

constexpr bool is_continuation(char byte) {
  return (byte & 0xC0) == 0x80;
}

// The length in bytes of the Unicode White_Space at either end.
size_t leading_space(std::string_view text);
size_t trailing_space(std::string_view text);

// Whether there is a letter, mark, digit or connector at that end.
bool starts_with_word(std::string_view text);
bool ends_with_word(std::string_view text);

// Byte-level vocabularies spell a printable Latin-1 byte as itself, and the 68 others as U+0100 onwards.
constexpr char32_t stand_in_for(uint8_t byte) {
  if (byte <= 0x20) return 0x100 + byte;
  if (byte >= 0x7F && byte <= 0xA0) return 0x121 + (byte - 0x7F);
  return byte == 0xAD ? 0x143 : byte;
}
inline constexpr char32_t kStandInsEnd = 0x144;

}  // namespace linnet::tokenizing
