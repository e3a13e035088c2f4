#include "grammar/scanner.h"

#include <charconv>

namespace linnet {

bool Scanner::take(std::string_view text) {
  if (!rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

std::string_view Scanner::take_while(std::string_view letters) {
  const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(letters));
  rest_.remove_prefix(taken.size());
  return taken;
}

std::optional<size_t> Scanner::take_number() {
  const std::string_view digits = take_while("0123456789");
  if (digits.empty()) return std::nullopt;
  uint32_t number = UINT32_MAX;  // Stays if it is larger still, which is past every limit anyway.
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

std::optional<char32_t> Scanner::take_hex(size_t digits) {
  uint32_t value = 0;
  if (digits == 0 || digits > std::min<size_t>(rest_.size(), 8)) return std::nullopt;
  const std::string_view hex = rest_.substr(0, digits);
  const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), value, 16).ptr;
  if (end != hex.data() + hex.size() || value > kLastCharacter) return std::nullopt;
  rest_.remove_prefix(digits);
  return value;
}

std::optional<Scanner::Repeats> Scanner::take_repeats(std::string_view blanks) {
  if (take("*")) return Repeats{0, kUnbounded};
  if (take("+")) return Repeats{1, kUnbounded};
  if (take("?")) return Repeats{0, 1};
  const std::string_view before = rest_;
  if (!take("{")) return std::nullopt;
  const auto number = [&] {
    take_while(blanks);
    const std::optional<size_t> found = take_number();
    take_while(blanks);
    return found;
  };
  const std::optional<size_t> least = number(), most = take(",") ? number() : least;
  if ((least || most) && take("}")) return Repeats{least.value_or(0), most.value_or(kUnbounded)};
  rest_ = before;
  return std::nullopt;
}

char32_t Scanner::take_character() {
  const Utf8Step step = decode_utf8(rest_);
  rest_.remove_prefix(step.length);
  return step.code_point;
}

std::string Scanner::place(size_t offset) const {
  const std::string_view before = source_.substr(0, offset), line = before.substr(before.rfind('\n') + 1);
  const auto column = 1 + std::ranges::count_if(line, [](char byte) { return (byte & 0xC0) != 0x80; });
  if (source_.find('\n') == std::string_view::npos) return concat("column ", column);
  return concat("line ", 1 + std::ranges::count(before, '\n'), ", column ", column);
}

}  // namespace linnet
