#include "text/jinja/text.h"

#include <algorithm>

#include "base/utf8.h"
#include "text/jinja/failure.h"

namespace linnet::jinja {

size_t Text::first_range_ending_after(size_t offset) const {
  const auto& ranges = content_.literal;
  const auto ends_before = [&](const MarkedText::Range& range) { return range.end <= offset; };
  return std::partition_point(ranges.begin(), ranges.end(), ends_before) - ranges.begin();
}

bool Text::marked_at(size_t offset) const {
  const size_t index = first_range_ending_after(offset);
  return index < content_.literal.size() && content_.literal[index].begin <= offset;
}

void Text::check_room(size_t more) const {
  if (footprint() + more > kMaxTextBytes)
    stop(ErrorCode::kLimit, "a text is longer than ", kMaxTextBytes, " bytes");
}

void Text::mark(size_t begin, size_t end) {
  auto& ranges = content_.literal;
  if (begin == end) return;
  if (!ranges.empty() && ranges.back().end == begin) {
    ranges.back().end = end;
  } else {
    check_room(sizeof(MarkedText::Range));
    ranges.push_back({begin, end});
  }
}

void Text::append(std::string_view bytes, bool marked) {
  check_room(bytes.size());
  content_.text += bytes;
  if (marked) mark(size() - bytes.size(), size());
}

void Text::append(const Text& other, size_t begin, size_t end) {
  const size_t base = size();
  append(other.view().substr(begin, end - begin));
  const auto& ranges = other.content_.literal;
  for (size_t i = other.first_range_ending_after(begin); i < ranges.size() && ranges[i].begin < end; ++i)
    mark(base + std::max(ranges[i].begin, begin) - begin, base + std::min(ranges[i].end, end) - begin);
}

Text Text::slice(size_t begin, size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

Text Text::cut_tail(size_t begin) {
  Text tail = slice(begin, size());
  content_.text.resize(begin);
  auto& ranges = content_.literal;
  while (!ranges.empty() && ranges.back().begin >= begin) ranges.pop_back();
  if (!ranges.empty()) ranges.back().end = std::min(ranges.back().end, begin);
  return tail;
}

Character character_at(std::string_view text, size_t offset) {
  const auto first = static_cast<unsigned char>(text[offset]);
  if (first < 0x80) return {first, 1};
  const Utf8Step step = decode_utf8(text.substr(offset));
  return {step.kind == Utf8Step::kValid ? step.code_point : U'\uFFFD', step.length};
}

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += character_at(text, at).length) ++count;
  return count;
}

size_t offset_of_character(std::string_view text, size_t index) {
  size_t at = 0;
  for (; index > 0 && at < text.size(); --index) at += character_at(text, at).length;
  return at;
}

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= 0x09 && code <= 0x0D) || (code >= 0x1C && code <= 0x20);
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

size_t skip_spaces(std::string_view text, size_t offset) {
  while (offset < text.size()) {
    const Character character = character_at(text, offset);
    if (!is_space(character.code)) break;
    offset += character.length;
  }
  return offset;
}

size_t size_without_trailing_spaces(std::string_view text) {
  size_t end = 0;
  for (size_t at = 0; at < text.size();) {
    const Character character = character_at(text, at);
    at += character.length;
    if (!is_space(character.code)) end = at;
  }
  return end;
}

}  // namespace linnet::jinja
