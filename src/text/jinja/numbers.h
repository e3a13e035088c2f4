#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers to and from text as Python spells them, whatever the locale.
namespace linnet::jinja {

// Both take a sign, and underscores between digits. An integer that does not fit throws.
std::optional<int64_t> parse_integer(std::string_view text, int base);
std::optional<double> parse_real(std::string_view text);

// repr(number)
std::string shortest_real(double number);
// `style` is 'f', 'e' or 'g'.
std::string real_with_precision(double number, char style, size_t precision);
// Lower case, with zeros in front up to `width`.
std::string digits_of(uint64_t number, int base, size_t width = 0);

}  // namespace linnet::jinja
