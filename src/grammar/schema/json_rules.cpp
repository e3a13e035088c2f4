#include "grammar/schema/json_rules.h"

#include <algorithm>

#include "base/json.h"
#include "grammar/regex.h"

namespace linnet {
namespace {

SymbolSet escaped_characters() {
  return {{0, ' ' - 1}, {'"', '"'}, {'\\', '\\'}};
}

}  // namespace

JsonRules::JsonRules(Rules& rules)
    : rules_(rules),
      nothing_(rules.add(compile_regex(""))),
      space_(rules.add(compile_regex(R"(| |\n( {0,32}|\t{0,8}))"))),
      comma_(rules.add(Expression().symbol(',').call(space_))),
      colon_(rules.add(compile_regex(": ?"))),
      // A surrogate comes only in a pair.
      any_character_(
          rules.add(compile_regex(R"([^"\\\0-\x1f]|\\["\\/bfnrt]|\\u(([0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7])|)"
                                  R"([dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F])[0-9a-fA-F]{2})"))) {}

RuleId JsonRules::quoted(RuleId contents) {
  return rules_.add(Expression().symbol('"').call(contents).symbol('"'));
}

RuleId JsonRules::string(Schema::Count length) {
  return quoted(rules_.add({any_character_, length.least, length.most}));
}

RuleId JsonRules::escapes(const SymbolSet& characters) {
  const auto [found, is_new] = escapes_.try_emplace(characters);
  if (!is_new) return found->second;
  std::vector<std::string> spellings;
  for (const auto [low, high] : characters) {
    for (Symbol letter = low; letter <= high; ++letter) {
      const std::string in_quotes = dump_json(std::string(1, static_cast<char>(letter)));
      spellings.push_back(in_quotes.substr(1, in_quotes.size() - 2));
    }
  }
  return found->second = rules_.add(dfa_of_texts(spellings));
}

RuleId JsonRules::string(Result<Dfa> texts) {
  const SymbolSet escaped = escaped_characters(), plain = other_characters(escaped);
  for (Dfa::State& state : texts.ok() ? std::span(texts->states) : std::span<Dfa::State>()) {
    std::vector<Dfa::Edge> edges;
    std::map<uint32_t, SymbolSet> escaped_by_target;
    for (const auto [low, high, target] : state.edges) {
      for (const SymbolRange& part : common_symbols({{low, high}}, plain))
        edges.push_back({part.low, part.high, target});
      for (const SymbolRange& part : common_symbols({{low, high}}, escaped))
        escaped_by_target[target].push_back(part);
    }
    for (const auto& [target, characters] : escaped_by_target) {
      const Symbol call = call_symbol(escapes(characters));
      edges.push_back({call, call, target});
    }
    std::ranges::sort(edges, {}, &Dfa::Edge::low);
    state.edges = std::move(edges);
  }
  return quoted(rules_.add(std::move(texts)));
}

RuleId JsonRules::bracketed(char open, RuleId contents, bool may_be_empty, char close) {
  Expression whole;
  whole.symbol(open).open().call(space_).call(contents).call(space_).close().repeat(may_be_empty ? 0 : 1, 1);
  return rules_.add(whole.symbol(close));
}

RuleId JsonRules::array(std::span<const RuleId> first_items, RuleId later_items, Schema::Count count) {
  if (count.least > count.most) return rules_.declare();
  // From the last item that is told apart, back to the first.
  const size_t singles = std::max<size_t>(first_items.size(), 1);
  const auto less_singles = [&](size_t n) { return n == kUnbounded ? n : n - std::min(n, singles); };
  RuleId rest = rules_.add({rules_.add(Expression().call(comma_).call(later_items)),
                            less_singles(count.least), less_singles(count.most)});
  for (size_t index = singles; index-- > 0;) {
    Expression items;
    items.open();
    if (index >= count.most) items.any_of({});
    if (index > 0) items.call(comma_);
    items.call(index < first_items.size() ? first_items[index] : later_items).call(rest).close();
    rest = rules_.add(items.repeat(index > 0 && index >= count.least ? 0 : 1, 1));
  }
  return bracketed('[', rest, count.least == 0, ']');
}

RuleId JsonRules::object(std::span<const Member> members, const std::optional<OtherMembers>& others,
                         Schema::Count count) {
  struct Entry {
    RuleId first, later;  // Without and with a comma.
  };
  const auto entry = [&](Expression& name, RuleId value) {
    const RuleId first = rules_.add(name.call(colon_).call(value));
    return Entry{first, rules_.add(Expression().call(comma_).call(first))};
  };
  std::vector<Entry> entries;
  entries.reserve(members.size() + 1);
  for (const Member& member : members)
    entries.push_back(entry(Expression().text(dump_json(member.name)), member.value));
  if (others) entries.push_back(entry(Expression().call(others->name), others->value));

  // The next member that may come, and how many have come while that matters.
  using Progress = std::pair<size_t, size_t>;
  const size_t top = count.most != kUnbounded ? count.most : std::max<size_t>(count.least, 1);
  const RuleId contents = rules_.add(explore(Progress(), [&](const Progress& at, const auto& edge) {
    const auto [index, so_far] = at;
    const auto call = [&](RuleId rule, const Progress& next) {
      edge(call_symbol(rule), call_symbol(rule), next);
    };
    if (index < members.size() && !members[index].is_required) call(nothing_, {index + 1, so_far});
    const bool is_short = index == members.size() && so_far + 1 < count.least;
    if (index < entries.size() && so_far < count.most && !is_short) {
      const Entry& next = entries[index];
      call(so_far == 0 ? next.first : next.later,
           {std::min(index + 1, members.size()), std::min(so_far + 1, top)});
    }
    return index == members.size() && so_far >= std::max<size_t>(count.least, 1);
  }));
  return bracketed('{', contents, count.least == 0 && std::ranges::none_of(members, &Member::is_required),
                   '}');
}

}  // namespace linnet
