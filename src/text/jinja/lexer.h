#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/failure.h"

namespace linnet::jinja {

struct Lexeme {
  enum Type : uint8_t {
    kData,
    kOutputBegin,
    kOutputEnd,
    kTagBegin,
    kTagEnd,
    kName,
    kString,
    kNumber,
    kSign,
    kEnd
  };

  Type type;
  Position at;
  std::string text;  // Data is trimmed, and a string's escapes are resolved.
};

// Follows Jinja with trim_blocks and lstrip_blocks. The last lexeme is kEnd.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace linnet::jinja
