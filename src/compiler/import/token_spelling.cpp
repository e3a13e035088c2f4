#include "compiler/import/token_spelling.h"

#include <array>
#include <charconv>

#include "base/utf8.h"
#include "text/tokenizer/characters.h"

namespace linnet {

std::optional<uint8_t> fallback_byte_of(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return std::nullopt;
  return byte;
}

std::optional<std::string> bytes_of_stand_ins(std::string_view spelling) {
  static constexpr auto kByteOf = [] {
    std::array<int, tokenizing::kStandInsEnd> bytes{};
    bytes.fill(-1);
    for (int byte = 0; byte < 256; ++byte) bytes[tokenizing::stand_in_for(static_cast<uint8_t>(byte))] = byte;
    return bytes;
  }();
  std::string bytes;
  while (!spelling.empty()) {
    const Utf8Step step = decode_utf8(spelling);
    if (step.code_point >= kByteOf.size() || kByteOf[step.code_point] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOf[step.code_point]);
    spelling.remove_prefix(step.length);
  }
  return bytes;
}

}  // namespace linnet
