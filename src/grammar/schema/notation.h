#pragma once

#include <string_view>

#include "grammar/dfa.h"

namespace linnet {

// How values are written. All but the first are for a tool's arguments, and may spell True, False and None as
// Python does.
struct Notation {
  enum Kind {
    kJson,      // {"a": "x", "b": [1]}
    kKeywords,  // (a="x", b=[1])
    kBare,      // {a:QxQ,b:[1]}, where Q is `quote` and nothing is escaped
    kTags       // <parameter=a>\nx\n</parameter>\n<parameter=b>\n[1]\n</parameter>\n
  };
  static constexpr std::string_view kTagStart = "<parameter=", kTagEnd = "</parameter>";
  // A name with none of these, and nothing below a space, needs no quotes.
  static constexpr std::string_view kNameEnders = " \"(),:<=>[]{}";

  Kind kind = kJson;
  std::string quote;  // Spelled text.
};

bool is_bare_name(std::string_view name);
Result<Dfa> bare_names();

// Between tags a string has no quotes. So a text is a value of another kind if the parameter could have that
// kind, as Schema::Kind counts them, and the text is among these. Its start settles that.
inline constexpr size_t kCharactersThatTell = 24;
Result<Dfa> texts_like(uint8_t kinds);

}  // namespace linnet
