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

  // Differs wherever the grammar could.
  std::string key() const { return concat(static_cast<uint32_t>(kind), is_lenient ? 'l' : 's', text); }
};

// The constraints that a lenient schema goes without are added to `ignored`.
Result<RuleId> add_source(Rules& rules, const GrammarSource& source, const Vocabulary& vocabulary,
                          std::vector<std::string>& ignored);
Result<Automaton> compile_automaton(const GrammarSource& source, const Vocabulary& vocabulary,
                                    std::vector<std::string>& ignored);

}  // namespace linnet
