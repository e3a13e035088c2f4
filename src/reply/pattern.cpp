#include "reply/pattern.h"

namespace linnet {
namespace {

constexpr std::string_view kGaps = " \n~", kWhiteSpace = " \n\t";
// Room for a new line and the indent of printed JSON.
constexpr size_t kLongestGap = 12;

}  // namespace

std::string spelled(const Tokenizer& tokenizer, std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t last = text[0] == '<' ? text.find('>') : text[0] == '[' ? text.find(']') : 0;
    const std::string_view marker = text.substr(0, last == std::string_view::npos ? 1 : last + 1);
    const std::optional<Token> token = tokenizer.find(marker);
    const bool is_control = token && tokenizer.is_control(*token);
    out += is_control ? concat(kControlStart, marker, kControlEnd) : std::string(1, text[0]);
    text.remove_prefix(is_control ? marker.size() : 1);
  }
  return out;
}

void append_spelled(std::string& text, const Tokenizer& tokenizer, Token token) {
  const bool is_control = tokenizer.is_control(token);
  if (is_control) text += kControlStart;
  // A piece may be one of those two bytes. It is no more UTF-8 as another byte that never is.
  for (const char byte : tokenizer.piece(token))
    text += byte == kControlStart || byte == kControlEnd ? '\xFD' : byte;
  if (is_control) text += kControlEnd;
}

std::string written(std::string_view pattern) {
  std::string text(pattern);
  std::erase(text, '~');
  return text;
}

Expression& add_pattern(Expression& expression, std::string_view pattern) {
  expression.open();
  while (!pattern.empty()) {
    const size_t gap = std::min(pattern.find_first_of(kGaps), pattern.size());
    expression.text(pattern.substr(0, gap));
    if (gap < pattern.size()) expression.any_of({{'\t', '\n'}, {' ', ' '}}).repeat(0, kLongestGap);
    pattern.remove_prefix(std::min(gap + 1, pattern.size()));
  }
  return expression.close();
}

bool skip_pattern(std::string_view& text, std::string_view pattern) {
  std::string_view rest = text;
  for (const char letter : pattern) {
    const bool is_gap = kGaps.find(letter) != std::string_view::npos;
    if (!is_gap && !rest.starts_with(letter)) return false;
    rest.remove_prefix(is_gap ? std::min(rest.find_first_not_of(kWhiteSpace), rest.size()) : 1);
  }
  text = rest;
  return true;
}

Sighting marker_at_start(const Dfa& marker, std::string_view text) {
  const Dfa::State* state = marker.states.data();
  size_t length = 0;
  // Markers are ASCII, so any other byte may as well be read as a character.
  for (; length < text.size() && (!state->accepts || text[length] == kControlEnd); ++length) {
    if (text[length] == kControlEnd) continue;
    const auto byte = static_cast<uint8_t>(text[length]);
    state = marker.after(*state, text[length] == kControlStart ? kControlSymbol : byte);
    if (!state) return {text.size()};
  }
  return {0, length, state->accepts};
}

Sighting first_marker(const Dfa& marker, std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (const Sighting seen = marker_at_start(marker, text.substr(at)); seen.begin == 0)
      return {at, seen.length, seen.is_whole};
    if (text[at] == kControlStart) at = text.find(kControlEnd, at);
  }
  return {text.size()};
}

}  // namespace linnet
