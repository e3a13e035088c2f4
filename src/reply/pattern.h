#pragma once

// The fixed text around a reply's reasoning and calls. A pattern is spelled text in which a space or a new
// line stands for any short white space or none. So does '~', which is not written.

#include "grammar/expression.h"
#include "text/tokenizer.h"

namespace linnet {

// With each <marker> or [MARKER] that is one of the tokenizer's control tokens spelled as such.
std::string spelled(const Tokenizer& tokenizer, std::string_view text);
void append_spelled(std::string& text, const Tokenizer& tokenizer, Token token);

std::string written(std::string_view pattern);
Expression& add_pattern(Expression& expression, std::string_view pattern);
// Removes it from the start of `text`, or returns false and leaves `text` alone.
bool skip_pattern(std::string_view& text, std::string_view pattern);

// Where a marker stands in spelled text. Neither function allocates.
struct Sighting {
  size_t begin;  // The size of the text, if it is not there.
  size_t length = 0;
  bool is_whole = false;  // Otherwise the text ends within what may be one.
};
Sighting marker_at_start(const Dfa& marker, std::string_view text);
Sighting first_marker(const Dfa& marker, std::string_view text);

}  // namespace linnet
