#include "cli/byte_size.h"

#include <charconv>
#include <cmath>
#include <string>

namespace linnet::cli {

std::optional<uint64_t> parse_byte_size(std::string_view text) {
  double number = 0;
  const auto [end, problem] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (problem != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  if (text.starts_with(' ')) text.remove_prefix(1);
  std::string unit;
  for (const char letter : text)
    unit += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;

  const size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmg").find(unit[0]);
  if (prefix != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.ends_with("ib") && unit.size() == 3 ? 2 : 1);
  } else if (number != std::floor(number)) {
    return std::nullopt;  // "1.5" has lost its unit.
  }
  if ((!unit.empty() && unit != "b") || !(number >= 1 && number < 0x1p62)) return std::nullopt;
  return static_cast<uint64_t>(number);
}

}  // namespace linnet::cli
