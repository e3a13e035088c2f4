#include "text/jinja/numbers.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/strings.h"
#include "text/jinja/failure.h"

namespace linnet::jinja {
namespace {

constexpr size_t kMaxPrecision = 400;
constexpr size_t kMaxDigitsBeforePoint = 320;

// Drops what the C++ parsers do not take: a plus sign and separators.
std::string plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] != '_' || i == 0 || i + 1 == text.size() || text[i - 1] == '_') plain += text[i];
  return plain;
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text, int base) {
  std::string plain = plain_number(text);
  const size_t start = plain.starts_with('-') ? 1 : 0;
  const char prefix = base == 16 ? 'x' : base == 8 ? 'o' : base == 2 ? 'b' : '\0';
  if (plain.size() > start + 2 && plain[start] == '0' && (plain[start + 1] | 0x20) == prefix)
    plain.erase(start, 2);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number, base);
  if (end != plain.data() + plain.size() || error == std::errc::invalid_argument) return std::nullopt;
  if (error != std::errc()) stop(ErrorCode::kLimit, "an integer does not fit in 64 bits");
  return number;
}

std::optional<double> parse_real(std::string_view text) {
  const std::string plain = plain_number(text);
  if (plain == "inf" || plain == "-inf") return plain == "inf" ? HUGE_VAL : -HUGE_VAL;
  if (plain == "nan") return std::nan("");
  // Phones lack from_chars for floating point, and strtod takes its point from the locale. So it gets none.
  const size_t mark = std::min(plain.find_first_of("eE"), plain.size());
  std::string digits = plain.substr(0, mark);
  const std::string power = mark < plain.size() ? plain_number(plain.substr(mark + 1)) : "0";
  int32_t exponent = 0;
  const auto [end, problem] = std::from_chars(power.data(), power.data() + power.size(), exponent);
  if (problem != std::errc() || end != power.data() + power.size()) return std::nullopt;
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const size_t first = digits.starts_with('-') ? 1 : 0;
  if (digits.size() == first || digits.find_first_not_of("0123456789", first) != std::string::npos)
    return std::nullopt;
  const double number = std::strtod(
      concat(digits, 'e', exponent - static_cast<int64_t>(digits.size() - point)).c_str(), nullptr);
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string shortest_real(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number < 0 ? "-inf" : "inf";
  const double size = std::fabs(number);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  char buffer[40];
  const auto style = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer, std::to_chars(buffer, buffer + sizeof buffer, number, style).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

std::string real_with_precision(double number, char style, size_t precision) {
  if (!std::isfinite(number)) return shortest_real(number);
  if (precision > kMaxPrecision) stop(ErrorCode::kLimit, "a precision is above ", kMaxPrecision);
  const auto format = style == 'f'   ? std::chars_format::fixed
                      : style == 'e' ? std::chars_format::scientific
                                     : std::chars_format::general;
  char buffer[kMaxDigitsBeforePoint + kMaxPrecision];
  return {buffer,
          std::to_chars(buffer, buffer + sizeof buffer, number, format, static_cast<int>(precision)).ptr};
}

std::string digits_of(uint64_t number, int base, size_t width) {
  char buffer[64];
  const std::string digits(buffer, std::to_chars(buffer, buffer + sizeof buffer, number, base).ptr);
  return std::string(width > digits.size() ? width - digits.size() : 0, '0') + digits;
}

}  // namespace linnet::jinja
