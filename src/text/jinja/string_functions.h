#pragma once

#include "text/jinja/value.h"

// Python's string algorithms, keeping marks. A negative `limit` means none.
namespace linnet::jinja {

// Byte offsets, or npos.
size_t find(Budget& budget, std::string_view text, std::string_view needle, size_t from = 0);
size_t find_last(Budget& budget, std::string_view text, std::string_view needle);

enum class Side { kLeft, kRight, kBoth };

// `characters` and `separator` are strings, or none for white space.
Text strip(Budget& budget, const Text& text, const Value& characters, Side side);
Values split(Budget& budget, const Text& text, const Value& separator, int64_t limit, Side from);
Values split_lines(Budget& budget, const Text& text, bool keep_ends);
Text replace(Budget& budget, const Text& text, std::string_view old_part, const Text& new_part,
             int64_t limit);
// Puts `fill` on that side until there are `width` characters.
Text pad(Budget& budget, const Text& text, int64_t width, const Text& fill, Side side);

enum class Case {
  kLower,
  kUpper,
  kCapitalized,
  kTitle,       // str.title: a word is a run of letters.
  kJinjaTitle,  // The filter: a word starts after white space, a hyphen or an opening bracket.
};

Text change_case(Budget& budget, const Text& text, Case wanted);
// str.islower and str.isupper.
bool has_case(Budget& budget, std::string_view text, Case wanted);
bool is_letter(char32_t code);
bool is_decimal(char32_t code);
bool is_alphanumeric(char32_t code);

}  // namespace linnet::jinja
