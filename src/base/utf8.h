#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace linnet {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

struct Utf8Step {
  enum Kind { kValid, kInvalid, kIncomplete };
  Kind kind;
  char32_t code_point;  // Set when valid.
  size_t length;        // At least 1. When not valid: the longest run that starts some character.
};

// Reads the first character of `text`, which must not be empty.
Utf8Step decode_utf8(std::string_view text);
// Removes the first character of `text`, which must be valid and not empty.
char32_t take_character(std::string_view& text);
void append_utf8(std::string& out, char32_t code_point);

// The number of leading bytes that are whole, valid characters.
size_t valid_utf8_prefix(std::string_view text);
inline bool is_valid_utf8(std::string_view text) {
  return valid_utf8_prefix(text) == text.size();
}

// A text file's contents as UTF-8: drops a byte-order mark and converts UTF-16. Line ends are left alone.
Result<std::string> decode_text_file(std::string_view contents);

// Turns CRLF and a lone CR into LF.
std::string with_unix_line_ends(std::string_view text);

}  // namespace linnet
