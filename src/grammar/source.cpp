#include "grammar/source.h"

#include "base/json.h"
#include "base/utf8.h"
#include "grammar/gbnf.h"
#include "grammar/regex.h"
#include "grammar/schema/compiler.h"

namespace linnet {

Result<RuleId> add_source(Rules& rules, const GrammarSource& source, const Vocabulary& vocabulary,
                          std::vector<std::string>& ignored) {
  if (source.text.size() > kMaxGrammarBytes) {
    return fail(ErrorCode::kLimit, "it has ", source.text.size(), " bytes, and the limit is ",
                kMaxGrammarBytes);
  }
  if (!is_valid_utf8(source.text))
    return fail(ErrorCode::kMalformed, "byte ", valid_utf8_prefix(source.text), " is not UTF-8");
  if (source.kind == GrammarSource::kGbnf) return add_gbnf(rules, source.text, vocabulary);
  if (source.kind == GrammarSource::kRegex) return rules.add(compile_regex(source.text));
  const bool is_any_object = source.kind == GrammarSource::kJsonObject;
  LINNET_ASSIGN(const Json schema, parse_json(is_any_object ? R"({"type": "object"})" : source.text));
  return add_json_schema(rules, schema, source.is_lenient ? &ignored : nullptr);
}

Result<Automaton> compile_automaton(const GrammarSource& source, const Vocabulary& vocabulary,
                                    std::vector<std::string>& ignored) {
  const std::string_view what = source.kind == GrammarSource::kGbnf    ? "the grammar"
                                : source.kind == GrammarSource::kRegex ? "the regular expression"
                                                                       : "the JSON Schema";
  Rules rules;
  LINNET_ASSIGN(const RuleId root, within(what, add_source(rules, source, vocabulary, ignored)));
  return within(what, Automaton::build(std::move(rules), root));
}

}  // namespace linnet
