#include "grammar/schema/notation.h"

#include <algorithm>

#include "grammar/regex.h"
#include "grammar/schema/schema.h"

namespace linnet {

bool is_bare_name(std::string_view name) {
  return !name.empty() && name.find_first_of(Notation::kNameEnders) == std::string_view::npos &&
         std::ranges::none_of(name, [](unsigned char byte) { return byte < ' '; });
}

Result<Dfa> bare_names() {
  SymbolSet enders = {{0, ' ' - 1}};
  for (const unsigned char letter : Notation::kNameEnders) enders.push_back({letter, letter});
  return Expression().any_of(other_characters(enders)).repeat(1, kUnbounded).finish();
}

Result<Dfa> texts_like(uint8_t kinds) {
  std::string pattern = "[]";
  if (kinds & Schema::kNull) pattern += "|null|None";
  if (kinds & Schema::kTrue) pattern += "|[tT]rue";
  if (kinds & Schema::kFalse) pattern += "|[fF]alse";
  if (kinds & Schema::kInteger) pattern += R"(|-?(0|[1-9]\d*))";
  if (kinds & Schema::kFraction) pattern += R"(|-?(0|[1-9]\d*)(\.\d+|(\.\d+)?[eE][-+]?\d+))";
  if (kinds & Schema::kNumber) pattern += concat("|[-+.eE0-9]{", kCharactersThatTell, ",}");
  if (kinds & Schema::kArray) pattern += R"(|\[[^]*)";
  if (kinds & Schema::kObject) pattern += R"(|\{[^]*)";
  return compile_regex(pattern);
}

}  // namespace linnet
