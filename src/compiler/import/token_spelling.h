#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The two ways in which vocabularies spell raw bytes.
namespace linnet {

// The byte of a token such as "<0x0A>".
std::optional<uint8_t> fallback_byte_of(std::string_view spelling);

// The bytes of a byte-level token such as "Ġthe". None if a character stands in for no byte.
std::optional<std::string> bytes_of_stand_ins(std::string_view spelling);

}  // namespace linnet
