#include "compiler/import/oniguruma.h"

#include "text/tokenizer/pattern.h"

namespace linnet {
namespace {

// The insides of character classes. PCRE2's own \s also takes U+180E, and its \w depends on its version.
constexpr std::string_view kSpace =
    R"(\t-\r \x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000})";
constexpr std::string_view kNotSpace =
    R"(\x00-\x08\x0e-\x1f!-\x84\x86-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e})"
    R"(\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{10ffff})";
constexpr std::string_view kWord = R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{24b6}-\x{24e9}\x{1f130}-\x{1f149})"
                                   R"(\x{1f150}-\x{1f169}\x{1f170}-\x{1f189})";
// Oniguruma's \w takes these too, but only outside a class.
constexpr std::string_view kLatin1Numbers = R"(\xb2\xb3\xb9\xbc-\xbe)";

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

Error unsupported(std::string_view construct) {
  return fail(ErrorCode::kUnsupported, "\"", construct, "\" is not supported");
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {}

  Result<std::string> run() && {
    while (!rest_.empty()) {
      if (rest_.starts_with('\\')) {
        LINNET_TRY(escape());
      } else {
        LINNET_TRY(class_depth_ > 0 ? inside_class() : outside_class());
      }
    }
    return std::move(out_);
  }

 private:
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Status escape() {
    const std::string_view sequence = take(2);
    const char letter = sequence.back();
    const bool in_class = class_depth_ > 0;
    if (letter == 's' || letter == 'S') {
      out_ += in_class ? std::string(letter == 's' ? kSpace : kNotSpace)
                       : concat(letter == 's' ? "[" : "[^", kSpace, ']');
    } else if (letter == 'w' && in_class) {
      out_ += kWord;
    } else if ((letter == 'w' || letter == 'W') && !in_class) {
      out_ += concat(letter == 'w' ? "[" : "[^", kWord, kLatin1Numbers, ']');
    } else if ((letter == 'p' || letter == 'P') && rest_.starts_with('{')) {
      const std::string_view name = take(rest_.find('}')).substr(1);
      // A bare script name means the script's extensions to PCRE2.
      const bool is_category = name.size() <= 2 || name.starts_with('^');
      if (name.starts_with('^') && name.size() > 3) return unsupported(name);
      out_ += concat(sequence, is_category ? "{" : "{sc:", name, take(1));
    } else if (letter == 'u') {
      out_ += concat("\\x{", take(4), '}');
    } else if (letter == 'x' && rest_.starts_with('{')) {
      out_ += concat(sequence, take(rest_.find('}')));
    } else if (letter == 'x' && !rest_.empty() && rest_[0] < '8') {  // Higher ones are raw bytes there.
      out_ += sequence;
    } else if (letter == 'v') {
      out_ += "\\x0b";
    } else {
      const bool means_the_same = std::string_view("dDtnrfaeAzZ").find(letter) != std::string_view::npos;
      if (is_alphanumeric(letter) && !means_the_same) return unsupported(sequence);
      out_ += sequence;
    }
    return {};
  }

  // A class within a class adds its members, so its brackets can go.
  Status inside_class() {
    for (const std::string_view construct : {"&&", "[^", "[:", "[]", "[-"})
      if (rest_.starts_with(construct)) return unsupported(construct);
    const char c = take(1)[0];
    if (c == '[') {
      ++class_depth_;
    } else if (c != ']' || --class_depth_ == 0) {
      out_ += c;
    }
    return {};
  }

  Status outside_class() {
    if (rest_.starts_with('[')) {
      out_ += take(rest_.starts_with("[^") ? 2 : 1);
      if (rest_.starts_with(']')) out_ += take(1);
      class_depth_ = 1;
      return {};
    }
    if (rest_.starts_with("(?") || rest_.starts_with("(*")) return group();
    if (rest_.starts_with('{')) return interval();
    out_ += take(1);
    return {};
  }

  Status group() {
    // Further on, "(?i)" would take in the alternatives that follow it differently.
    const bool is_leading_flag = out_.empty() && rest_.starts_with("(?i)");
    bool known = is_leading_flag;
    for (const std::string_view opening : {"(?:", "(?i:", "(?-i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"})
      known = known || rest_.starts_with(opening);
    if (!known) return unsupported(rest_.substr(0, 3));
    out_ += take(2);
    return {};
  }

  Status interval() {
    const size_t close = rest_.find_first_not_of("0123456789,", 1);
    if (close == std::string_view::npos || rest_[close] != '}' || close == 1 || rest_.starts_with("{,}")) {
      out_ += concat('\\', take(1));
      return {};
    }
    const std::string_view bounds = take(close + 1);
    // Oniguruma reads these as a second repeat, where PCRE2 reads possessive and lazy.
    if (rest_.starts_with('+') || (rest_.starts_with('?') && bounds.find(',') == std::string_view::npos))
      return unsupported(concat(bounds, rest_[0]));
    out_ += concat(bounds[1] == ',' ? "{0" : "{", bounds.substr(1));
    return {};
  }

  std::string_view rest_;
  std::string out_;
  size_t class_depth_ = 0;
};

}  // namespace

Result<std::string> pcre2_from_oniguruma(std::string_view pattern) {
  LINNET_ASSIGN(std::string translated,
                within(concat("pattern \"", pattern, '"'), Translator(pattern).run()));
  LINNET_TRY(tokenizing::Pattern::compile(translated));
  return translated;
}

std::string pcre2_from_literal(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c > ' ' && c <= '~' && !is_alphanumeric(c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace linnet
