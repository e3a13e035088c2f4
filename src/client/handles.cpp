#include "client/handles.h"

#include <array>

namespace linnet::client {

Result<Tokens> tokenize(const linnet_model* model, std::string_view text, uint32_t flags) {
  Tokens tokens;
  size_t count = text.size() / 2 + 16;  // Enough for most texts, which are then tokenised only once.
  while (count > tokens.size()) {
    tokens.resize(count);
    LINNET_TRY(call(linnet_tokenize, model, as_text(text), flags, tokens.data(), tokens.size(), &count));
  }
  tokens.resize(count);
  return tokens;
}

const char* name_of(linnet_heat heat) {
  constexpr std::array kNames = {"nominal", "fair", "serious", "critical"};
  return kNames[heat];
}

const char* name_of(linnet_finish_reason reason) {
  constexpr std::array kNames = {"stop", "length", "cancelled", "tool_calls"};
  return kNames[reason];
}

}  // namespace linnet::client
