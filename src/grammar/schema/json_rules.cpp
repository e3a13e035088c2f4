#include "grammar/schema/json_rules.h"

#include <algorithm>

#include "base/json.h"
#include "grammar/regex.h"

namespace linnet {
namespace {

// Nothing stands for every text.
Result<Dfa> narrowed(const std::optional<Result<Dfa>>& texts, Result<Dfa> more) {
  if (!texts || !more.ok()) return more;
  return texts->ok() ? intersection(**texts, *more) : *texts;
}

Result<Dfa> changed(Result<Dfa> dfa, Dfa (*change)(Dfa)) {
  return dfa.ok() ? change(*std::move(dfa)) : dfa;
}

}  // namespace

JsonRules::JsonRules(Rules& rules, const Notation& notation)
    : rules_(rules),
      notation_(notation),
      nothing_(rules.add(compile_regex(""))),
      space_(rules.add(compile_regex(R"(| |\n( {0,32}|\t{0,8}))"))),
      comma_(rules.add(Expression().symbol(',').call(space_))),
      colon_(rules.add(compile_regex(": ?"))),
      // A surrogate comes only in a pair.
      any_character_(
          rules.add(compile_regex(R"([^"\\\0-\x1f]|\\["\\/bfnrt]|\\u(([0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7])|)"
                                  R"([dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F])[0-9a-fA-F]{2})"))) {}

RuleId JsonRules::string(Schema::Count length, std::optional<Result<Dfa>> texts) {
  const bool is_bare = notation_.kind == Notation::kBare;
  const std::string_view quote = is_bare ? std::string_view(notation_.quote) : "\"";
  const RuleId contents = is_bare ? verbatim(length, std::move(texts), quote)
                          : texts ? escaped(*std::move(texts))
                                  : rules_.add({any_character_, length.least, length.most});
  return rules_.add(Expression().text(quote).call(contents).text(quote));
}

RuleId JsonRules::unquoted_string(Schema::Count length, std::optional<Result<Dfa>> texts, uint8_t kinds) {
  constexpr size_t kMostUnrolled = 100;
  if (!texts && !length.is_free() &&
      (length.most == kUnbounded ? length.least : length.most) <= kMostUnrolled)
    texts = with_length(complement(dfa_of_texts({})), length.least, length.most);
  if (kinds == Schema::kString) return verbatim(length, std::move(texts), Notation::kTagEnd);
  const Result<Dfa> unlike = changed(texts_like(kinds), complement);
  if (texts || length.is_free()) return verbatim({}, narrowed(texts, unlike), Notation::kTagEnd);
  // Only the start must be told from other values, and the rest can be counted.
  constexpr size_t kStart = kCharactersThatTell;
  const auto start = [&](size_t least, size_t most) {
    Expression characters;
    characters.any_of(other_characters({{'<', '<'}})).repeat(least, most);
    return rules_.add(narrowed(unlike, characters.finish()));
  };
  Expression whole;
  whole.any_of({});
  if (const size_t most = std::min(length.most, kStart); length.least <= most)
    whole.otherwise().call(start(length.least, most));
  if (length.most > kStart) {
    const Schema::Count rest = {std::max(length.least, kStart) - kStart, length.most - kStart};
    whole.otherwise().call(start(kStart, kStart)).call(verbatim(rest, {}, Notation::kTagEnd));
  }
  return rules_.add(whole);
}

RuleId JsonRules::verbatim(Schema::Count length, std::optional<Result<Dfa>> texts, std::string_view ender) {
  const bool is_control = ender.front() == kControlStart;
  if (!texts && (is_control || !length.is_free())) {
    // A count cannot look ahead, so it does without the ender's first character.
    const Symbol first = static_cast<uint8_t>(ender.front());
    const SymbolSet characters = other_characters(is_control ? SymbolSet() : SymbolSet{{first, first}});
    return rules_.add({rules_.add(Expression().any_of(characters)), length.least, length.most});
  }
  if (is_control) return rules_.add(*std::move(texts));
  Expression ended;
  ended.any_of({{0, kLastCharacter}}).repeat(0, kUnbounded).text(ender);
  return rules_.add(narrowed(texts, changed(ended.finish(), short_of_a_match)));
}

Notation::Kind JsonRules::kind_of_object(bool is_outermost) const {
  return is_outermost || notation_.kind == Notation::kBare ? notation_.kind : Notation::kJson;
}

RuleId JsonRules::names(std::optional<Result<Dfa>> texts, bool is_outermost) {
  if (kind_of_object(is_outermost) == Notation::kJson) return string({}, std::move(texts));
  return rules_.add(narrowed(texts, bare_names()));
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

RuleId JsonRules::escaped(Result<Dfa> texts) {
  const SymbolSet plain = plain_characters(), others = other_characters(plain);
  for (Dfa::State& state : texts.ok() ? std::span(texts->states) : std::span<Dfa::State>()) {
    std::vector<Dfa::Edge> edges;
    std::map<uint32_t, SymbolSet> escaped_by_target;
    for (const auto [low, high, target] : state.edges) {
      for (const SymbolRange& part : common_symbols({{low, high}}, plain))
        edges.push_back({part.low, part.high, target});
      for (const SymbolRange& part : common_symbols({{low, high}}, others))
        escaped_by_target[target].push_back(part);
    }
    for (const auto& [target, characters] : escaped_by_target) {
      const Symbol call = call_symbol(escapes(characters));
      edges.push_back({call, call, target});
    }
    std::ranges::sort(edges, {}, &Dfa::Edge::low);
    state.edges = std::move(edges);
  }
  return rules_.add(std::move(texts));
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

RuleId JsonRules::member(Expression& name, RuleId value, Notation::Kind kind) {
  if (kind == Notation::kKeywords) return rules_.add(name.symbol('=').call(value));
  if (kind != Notation::kTags) return rules_.add(name.call(colon_).call(value));
  const RuleId rest = rules_.add(name.text(">\n").call(value).text(concat('\n', Notation::kTagEnd, '\n')));
  return rules_.add(Expression().text(Notation::kTagStart).call(rest));
}

RuleId JsonRules::object(std::span<const Member> members, const std::optional<OtherMembers>& others,
                         Schema::Count count, bool is_outermost) {
  const Notation::Kind kind = kind_of_object(is_outermost);
  struct Entry {
    RuleId first, later;  // Without and with a comma.
  };
  const auto entry = [&](Expression& name, RuleId value) {
    const RuleId first = member(name, value, kind);
    return Entry{first, kind == Notation::kTags ? first : rules_.add(Expression().call(comma_).call(first))};
  };
  std::vector<Entry> entries;
  entries.reserve(members.size() + 1);
  for (const auto& [name, value, is_required] : members) {
    Expression written;
    if (kind != Notation::kJson && is_bare_name(name)) {
      written.text(name);
    } else if (kind == Notation::kBare) {
      written.call(string({}, dfa_of_texts({&name, 1})));
    } else {
      written.text(dump_json(name));
    }
    entries.push_back(entry(written, value));
  }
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
  const bool may_be_empty = count.least == 0 && std::ranges::none_of(members, &Member::is_required);
  if (kind == Notation::kTags) return rules_.add(Expression().call(contents).repeat(may_be_empty ? 0 : 1, 1));
  if (kind == Notation::kKeywords) return bracketed('(', contents, may_be_empty, ')');
  return bracketed('{', contents, may_be_empty, '}');
}

}  // namespace linnet
