#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace linnet {

inline void append_part(std::string& out, std::string_view text) {
  out += text;
}
inline void append_part(std::string& out, char letter) {
  out += letter;
}
void append_part(std::string& out, double number);
void append_part(std::string& out, std::integral auto number) {
  out += std::to_string(number);
}

// Joins text and numbers. The locale plays no part.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string out;
  (append_part(out, parts), ...);
  return out;
}

std::string to_hex(std::span<const uint8_t> bytes);
std::optional<std::vector<uint8_t>> from_hex(std::string_view text);

// "1.5 GiB", "212.0 MiB", "40 B".
std::string format_bytes(uint64_t bytes);

}  // namespace linnet
