#pragma once

#include "grammar/automaton.h"
#include "grammar/vocabulary.h"

namespace linnet {

inline constexpr size_t kMaxGrammarBytes = size_t{1} << 20;

// What an answer must look like, as its author wrote it.
struct GrammarSource {
  // The values are those of the C API.
  enum Kind : uint32_t { kJsonSchema, kJsonObject, kRegex, kGbnf };

  Kind kind = kJsonSchema;
  std::string text;
  bool is_lenient = false;

  bool operator==(const GrammarSource&) const = default;
};

// The constraints that a lenient schema goes without are added to `ignored`.
Result<Automaton> compile_automaton(const GrammarSource& source, const Vocabulary& vocabulary,
                                    std::vector<std::string>& ignored);

}  // namespace linnet
