#pragma once

#include <algorithm>

#include "base/utf8.h"
#include "grammar/expression.h"

namespace linnet {

// Reads the source of a regular expression or of GBNF, which is valid UTF-8.
class Scanner {
 public:
  struct Repeats {
    size_t least, most;
  };

  explicit Scanner(std::string_view source) : source_(source), rest_(source) {}

  std::string_view rest() const { return rest_; }
  size_t offset() const { return source_.size() - rest_.size(); }
  bool at_end() const { return rest_.empty(); }
  // Each of these moves on only if it finds what it looks for.
  bool take(std::string_view text);
  std::string_view take_while(std::string_view letters);
  std::optional<size_t> take_number();
  std::optional<char32_t> take_hex(size_t digits);
  // One of * + ? {n} {n,} {n,m} {,m}. `blanks` may stand within the braces.
  std::optional<Repeats> take_repeats(std::string_view blanks);
  // There must be one.
  char32_t take_character();

  // "line 2, column 7", or only the column in a source of one line.
  std::string place(size_t offset) const;
  template <typename... Parts>
  Error error(ErrorCode code, const Parts&... parts) const {
    return fail(code, place(offset()), ": ", parts...);
  }

 private:
  std::string_view source_, rest_;
};

}  // namespace linnet
