#include "text/tokenizer/characters.h"

#include <utf8proc.h>

#include "base/utf8.h"

namespace linnet::tokenizing {
namespace {

utf8proc_category_t category_of(char32_t point) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(point));
}

bool is_space(char32_t point) {
  if ((point >= '\t' && point <= '\r') || point == 0x85) return true;
  const utf8proc_category_t category = category_of(point);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool is_word(char32_t point) {
  const auto within = [&](char32_t low, char32_t high) { return point >= low && point <= high; };
  const bool joiner = within(0x200C, 0x200D);
  const bool enclosed_letter = within(0x24B6, 0x24E9) || within(0x1F130, 0x1F149) ||
                               within(0x1F150, 0x1F169) || within(0x1F170, 0x1F189);
  const utf8proc_category_t category = category_of(point);
  // From LU to NL come all letters and marks, then decimal and letter numbers.
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || joiner || enclosed_letter;
}

Utf8Step last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && is_continuation(text[begin])) --begin;
  return decode_utf8(text.substr(begin));
}

}  // namespace

size_t leading_space(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const Utf8Step step = decode_utf8(text.substr(length));
    if (!is_space(step.code_point)) break;
    length += step.length;
  }
  return length;
}

size_t trailing_space(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const Utf8Step step = last_character(text.substr(0, text.size() - length));
    if (!is_space(step.code_point)) break;
    length += step.length;
  }
  return length;
}

bool starts_with_word(std::string_view text) {
  return !text.empty() && is_word(decode_utf8(text).code_point);
}

bool ends_with_word(std::string_view text) {
  return !text.empty() && is_word(last_character(text).code_point);
}

}  // namespace linnet::tokenizing
