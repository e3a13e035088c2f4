#include "grammar/gbnf.h"

#include "grammar/scanner.h"

namespace linnet {
namespace {

constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
constexpr size_t kMaxTokensById = 16384;

class GbnfParser {
 public:
  GbnfParser(Rules& rules, std::string_view source, const Vocabulary& vocabulary)
      : rules_(rules), vocabulary_(vocabulary), scanner_(source) {}

  Result<RuleId> parse() {
    for (skip_blanks(true); !scanner_.at_end(); skip_blanks(true)) LINNET_TRY(rule());
    for (const auto& [name, known] : names_) {
      if (!known.is_defined)
        return fail(ErrorCode::kMalformed, scanner_.place(known.offset), ": there is no rule ", name);
    }
    if (!names_.contains("root")) return fail(ErrorCode::kMalformed, "there is no rule root");
    return names_["root"].rule;
  }

 private:
  struct Name {
    RuleId rule;
    size_t offset;  // Of its first use.
    bool is_defined;
  };

  Error wrong(std::string_view what) const { return scanner_.error(ErrorCode::kMalformed, what); }
  bool at_line_end() const {
    return scanner_.at_end() || scanner_.rest()[0] == '\n' || scanner_.rest()[0] == '\r';
  }

  void skip_blanks(bool lines_too) {
    for (;;) {
      scanner_.take_while(lines_too ? " \t\r\n" : " \t");
      if (!scanner_.take("#")) return;
      while (!at_line_end()) scanner_.take_character();
    }
  }

  Name* take_name() {
    const size_t offset = scanner_.offset();
    const std::string_view name = scanner_.take_while(kNameLetters);
    if (name.empty()) return nullptr;
    const auto [found, is_new] = names_.try_emplace(name);
    if (is_new) found->second = {rules_.declare(concat("the rule ", name)), offset, false};
    return &found->second;
  }

  Status rule() {
    Name* name = take_name();
    if (!name) return wrong("a rule's name was expected");
    skip_blanks(false);
    if (!scanner_.take("::=")) return wrong("::= was expected");
    skip_blanks(true);
    Expression body;
    for (;; skip_blanks(body.open_groups() > 0)) {
      const bool ends = at_line_end();
      if (ends) skip_blanks(true);
      if (scanner_.take("|")) {
        body.otherwise();
        skip_blanks(true);
      } else if (ends) {
        break;
      } else {
        LINNET_TRY(item(body));
      }
    }
    if (body.open_groups() > 0) return wrong("a ( is not closed");
    name->is_defined = true;
    rules_.define(name->rule, within(rules_[name->rule].name, body.finish()));
    return rules_.status();
  }

  Status item(Expression& body) {
    if (const auto repeats = scanner_.take_repeats(" \t")) {
      if (!body.can_repeat()) return wrong("there is nothing to repeat");
      if (repeats->least > repeats->most) return wrong("the counts are out of order");
      body.repeat(repeats->least, repeats->most);
    } else if (const Name* name = take_name()) {
      body.call(name->rule);
    } else if (scanner_.take("(")) {
      body.open();
    } else if (body.open_groups() > 0 && scanner_.take(")")) {
      body.close();
    } else if (scanner_.take(".")) {
      body.any_of({{0, kLastCharacter}});
    } else if (scanner_.take("\"")) {
      return literal(body);
    } else if (scanner_.take("[")) {
      return bracketed(body);
    } else if (scanner_.rest().starts_with("<")) {
      return tokens(body);
    } else if (scanner_.take("!<")) {
      return scanner_.error(ErrorCode::kUnsupported, "a negated token cannot be enforced");
    } else {
      return wrong("a name, a string, a set of characters or a group was expected");
    }
    return {};
  }

  Result<char32_t> character() {
    const bool is_escaped = scanner_.take("\\");
    if (scanner_.at_end()) return wrong("a string or a set of characters is not closed");
    const char32_t letter = scanner_.take_character();
    if (!is_escaped || std::u32string_view(U"\\\"[]-^").find(letter) != std::u32string_view::npos)
      return letter;
    if (letter == 't' || letter == 'r' || letter == 'n')
      return letter == 't' ? '\t' : letter == 'r' ? '\r' : '\n';
    if (const auto code = scanner_.take_hex(letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0))
      return *code;
    return wrong("this is no escape");
  }

  Status literal(Expression& body) {
    for (body.open(); !scanner_.take("\"");) {
      LINNET_ASSIGN(const char32_t letter, character());
      body.symbol(letter);
    }
    body.close();
    return {};
  }

  Status bracketed(Expression& body) {
    const bool is_negated = scanner_.take("^");
    SymbolSet set;
    while (!scanner_.take("]")) {
      LINNET_ASSIGN(const char32_t low, character());
      char32_t high = low;
      if (!scanner_.rest().starts_with("-]") && scanner_.take("-")) {
        LINNET_ASSIGN(high, character());
      }
      if (high < low) return wrong("the range is out of order");
      set.push_back({low, high});
    }
    body.any_of(is_negated ? other_characters(set) : set);
    return {};
  }

  Result<std::vector<Token>> token_ids() {
    std::vector<Token> ids;
    do {
      const auto low = scanner_.take_number(), high = scanner_.take("-") ? scanner_.take_number() : low;
      if (!low || !high || *high < *low || *high >= vocabulary_.size()) return wrong("this is no token's id");
      tokens_by_id_ += *high - *low + 1;
      if (tokens_by_id_ > kMaxTokensById)
        return scanner_.error(ErrorCode::kLimit, "more than ", kMaxTokensById, " tokens are named");
      for (size_t id = *low; id <= *high; ++id) ids.push_back(static_cast<Token>(id));
    } while (scanner_.take(","));
    if (!scanner_.take("]>")) return wrong("]> was expected");
    return ids;
  }

  Status tokens(Expression& body) {
    std::vector<Token> ids;
    if (scanner_.take("<[")) {
      LINNET_ASSIGN(ids, token_ids());
    } else {
      const std::string_view name = scanner_.rest().substr(0, scanner_.rest().find('>') + 1);
      const std::optional<Token> token = vocabulary_.find(name);
      if (!token) return wrong("the model has no such token");
      scanner_.take(name);
      ids = {*token};
    }
    body.open().any_of({});
    for (const Token token : ids) {
      if (vocabulary_.spelling(token).empty()) return wrong("this token ends the answer, or has no text");
      body.otherwise();
      for (const char byte : vocabulary_.spelling(token)) body.symbol(byte_symbol(byte));
    }
    body.close();
    return {};
  }

  Rules& rules_;
  const Vocabulary& vocabulary_;
  Scanner scanner_;
  std::map<std::string_view, Name> names_;
  size_t tokens_by_id_ = 0;
};

}  // namespace

Result<RuleId> add_gbnf(Rules& rules, std::string_view source, const Vocabulary& vocabulary) {
  return GbnfParser(rules, source, vocabulary).parse();
}

}  // namespace linnet
