#include "grammar/regex.h"

#include "grammar/scanner.h"

namespace linnet {
namespace {

constexpr size_t kMaxLookaheads = 16;

std::optional<SymbolSet> named_class(char32_t letter) {
  const SymbolSet digits = {{'0', '9'}}, word = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
  const SymbolSet blanks = {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680},
                            {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F},
                            {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};
  const char32_t lower = letter | 0x20;
  if (lower != 'd' && lower != 'w' && lower != 's') return std::nullopt;
  const SymbolSet& set = lower == 'd' ? digits : lower == 'w' ? word : blanks;
  return letter == lower ? set : other_characters(set);
}

class RegexParser {
 public:
  explicit RegexParser(std::string_view pattern) : scanner_(pattern) {}

  Result<Dfa> parse(RegexMatch match) {
    // Just after ^, a lookahead is one more condition on the whole text.
    std::vector<Dfa> conditions;
    const bool looks_ahead = scanner_.rest().starts_with("^(?=") || scanner_.rest().starts_with("^(?!");
    if (looks_ahead) scanner_.take("^");
    while (looks_ahead && conditions.size() < kMaxLookaheads) {
      const bool is_negative = scanner_.take("(?!");
      if (!is_negative && !scanner_.take("(?=")) break;
      LINNET_ASSIGN(Dfa ahead, alternatives({.any_after = true, .in_group = true}));
      conditions.push_back(is_negative ? complement(std::move(ahead)) : std::move(ahead));
    }
    const bool anywhere = match == RegexMatch::kAnywhere;
    LINNET_ASSIGN(Dfa dfa, alternatives({anywhere && !looks_ahead, anywhere, false, looks_ahead}));
    for (const Dfa& condition : conditions) {
      LINNET_ASSIGN(dfa, intersection(dfa, condition));
    }
    return dfa;
  }

 private:
  struct Setting {
    bool any_before = false, any_after = false, in_group = false, after_lookahead = false;
  };

  Error unsupported(std::string_view what) const {
    return scanner_.error(ErrorCode::kUnsupported, what, " cannot be enforced");
  }
  Error wrong(std::string_view what) const { return scanner_.error(ErrorCode::kMalformed, what); }

  Result<Dfa> alternatives(const Setting& setting) {
    Expression out;
    const auto any_text = [&] { out.any_of({{0, kLastCharacter}}).repeat(0, kUnbounded); };
    if (setting.any_before) any_text();
    out.open();
    for (;;) {
      const bool is_outermost = out.open_groups() == 1;
      if (scanner_.at_end()) {
        if (!is_outermost || setting.in_group) return wrong("a ( is not closed");
        break;
      }
      if (scanner_.take(")")) {
        if (is_outermost && !setting.in_group) return wrong("this ) closes nothing");
        if (is_outermost) break;
        out.close();
      } else if (scanner_.take("|")) {
        if (is_outermost && setting.after_lookahead)
          return unsupported("a lookahead in only one alternative");
        out.otherwise();
      } else {
        LINNET_TRY(item(out));
      }
    }
    out.close();
    if (setting.any_after) any_text();
    return out.finish();
  }

  Status item(Expression& out) {
    if (const auto repeats = scanner_.take_repeats("")) {
      if (!out.can_repeat()) return wrong("there is nothing to repeat");
      if (repeats->least > repeats->most) return wrong("the counts are out of order");
      if (scanner_.take("+")) return unsupported("a possessive repeat");
      scanner_.take("?");  // A lazy repeat matches the same texts.
      out.repeat(repeats->least, repeats->most);
    } else if (scanner_.take("(")) {
      LINNET_TRY(group_kind());
      out.open();
    } else if (scanner_.take("^") || scanner_.take("\\A")) {
      out.at_start();
    } else if (scanner_.take("$") || scanner_.take("\\z") || scanner_.take("\\Z")) {
      out.at_end();
    } else if (scanner_.take(".")) {
      out.any_of(other_characters({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}));
    } else {
      LINNET_ASSIGN(SymbolSet set, scanner_.take("[") ? bracketed() : character(false));
      out.any_of(std::move(set));
    }
    return {};
  }

  Status group_kind() {
    if (!scanner_.take("?") || scanner_.take(":")) return {};
    if (scanner_.take("=") || scanner_.take("!")) return unsupported("a lookahead that is not just after ^");
    if (scanner_.take("<=") || scanner_.take("<!")) return unsupported("a lookbehind");
    if (!scanner_.take("<") && !scanner_.take("P<")) return unsupported("a flag, or a group of this kind,");
    while (!scanner_.take(">")) {
      if (scanner_.at_end()) return wrong("a group's name is not closed");
      scanner_.take_character();
    }
    return {};
  }

  Result<SymbolSet> bracketed() {
    const bool is_negated = scanner_.take("^");
    const auto is_single = [](const SymbolSet& one) { return one.size() == 1 && one[0].low == one[0].high; };
    SymbolSet set;
    while (!scanner_.take("]")) {
      if (scanner_.at_end()) return wrong("a [ is not closed");
      LINNET_ASSIGN(SymbolSet first, character(true));
      if (is_single(first) && scanner_.rest().size() > 1 && !scanner_.rest().starts_with("-]") &&
          scanner_.take("-")) {
        LINNET_ASSIGN(const SymbolSet last, character(true));
        if (!is_single(last) || last[0].low < first[0].low) return wrong("the range is out of order");
        first[0].high = last[0].low;
      }
      set.insert(set.end(), first.begin(), first.end());
    }
    return is_negated ? other_characters(set) : set;
  }

  Result<SymbolSet> character(bool in_brackets) {
    char32_t letter = scanner_.take_character();
    if (letter == '\\') {
      if (scanner_.at_end()) return wrong("it ends in a backslash");
      letter = scanner_.take_character();
      if (const auto set = named_class(letter)) return *set;
      LINNET_ASSIGN(letter, escaped(letter, in_brackets));
    }
    return SymbolSet{{letter, letter}};
  }

  Result<char32_t> escaped(char32_t letter, bool in_brackets) {
    if (const size_t at = std::u32string_view(U"tnvfr").find(letter); at != std::u32string_view::npos)
      return '\t' + at;
    if (letter == '0') return scanner_.take_number() ? unsupported("an octal escape") : Result<char32_t>(0);
    if (letter == 'b' && in_brackets) return '\b';
    if (letter == 'x' || letter == 'u') {
      if (const auto code = letter == 'x' ? scanner_.take_hex(2) : unicode_escape()) return *code;
      return wrong("the escape lacks its hexadecimal digits");
    }
    if (letter == 'c' && !scanner_.at_end()) return scanner_.take_character() % 32;
    if (letter == 'b' || letter == 'B') return unsupported("a word boundary");
    if (letter == 'p' || letter == 'P') return unsupported("a Unicode property");
    if (letter == 'k' || (letter >= '1' && letter <= '9')) return unsupported("a back reference");
    if ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') return unsupported("this escape");
    return letter;
  }

  std::optional<char32_t> unicode_escape() {
    if (scanner_.take("{")) {
      const auto code = scanner_.take_hex(scanner_.rest().find('}'));
      return scanner_.take("}") ? code : std::nullopt;
    }
    const auto code = scanner_.take_hex(4);
    Scanner ahead = scanner_;
    if (!code || *code >> 10 != 0xD800 >> 10 || !ahead.take("\\u")) return code;
    const auto second = ahead.take_hex(4);
    if (!second || *second >> 10 != 0xDC00 >> 10) return code;
    scanner_ = ahead;
    return 0x10000 + ((*code & 0x3FF) << 10 | (*second & 0x3FF));
  }

  Scanner scanner_;
};

}  // namespace

Result<Dfa> compile_regex(std::string_view pattern, RegexMatch match) {
  return RegexParser(pattern).parse(match);
}

}  // namespace linnet
