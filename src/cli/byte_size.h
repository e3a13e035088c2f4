#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace linnet::cli {

// Reads "4096", "300M", "1.5g" or "2 GiB". Every unit is binary. Absent unless it is at least one byte.
std::optional<uint64_t> parse_byte_size(std::string_view text);

}  // namespace linnet::cli
