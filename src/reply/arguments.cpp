#include "reply/arguments.h"

#include "base/json.h"

namespace linnet {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Of the JSON string at the start of `text`, with its quotes.
std::optional<size_t> string_length(std::string_view text) {
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  return std::nullopt;
}

size_t word_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && text[length] != kControlStart && is_bare_name(text.substr(length, 1)))
    ++length;
  return length;
}

std::string_view word_in_json(std::string_view word) {
  return word == "None" ? "null" : word == "True" ? "true" : word == "False" ? "false" : word;
}

// Takes one value. A word or a number is whole if the text ends with it.
std::optional<std::string> take_value(std::string_view& text, std::string_view bare_quote) {
  std::string json;
  ptrdiff_t depth = 0;
  do {
    if (text.empty()) return std::nullopt;
    size_t length = word_length(text);
    if (!bare_quote.empty() && text.starts_with(bare_quote)) {
      const size_t end = text.find(bare_quote, bare_quote.size());
      if (end == kNotFound) return std::nullopt;
      json += dump_json(text.substr(bare_quote.size(), end - bare_quote.size()));
      length = end + bare_quote.size();
    } else if (text[0] == '"') {
      const std::optional<size_t> whole = string_length(text);
      if (!whole) return std::nullopt;
      json += text.substr(0, length = *whole);
    } else if (length > 0) {
      const bool is_name = text.substr(length).starts_with(':') || text.substr(length).starts_with('=');
      json += is_name ? dump_json(text.substr(0, length)) : word_in_json(text.substr(0, length));
    } else {
      const char sign = text[0] == '(' ? '{' : text[0] == ')' ? '}' : text[0] == '=' ? ':' : text[0];
      depth += (sign == '{' || sign == '[') - (sign == '}' || sign == ']');
      if (sign != ' ' && sign != '\n' && sign != '\t') json += sign;
      length = 1;
    }
    text.remove_prefix(length);
  } while (depth > 0);
  return json;
}

std::string tagged_value(std::string_view text, uint8_t kinds) {
  const Result<Dfa> others = texts_like(kinds);
  std::string_view rest = text;
  const auto value = others.ok() && accepts(*others, text) ? take_value(rest, "") : std::nullopt;
  return value.value_or(dump_json(text));
}

std::optional<std::string> take_tagged(std::string_view& text, const ParameterKinds* kinds) {
  // Each is converted only once all are whole.
  std::vector<std::pair<std::string_view, std::string_view>> parameters;
  const std::string closing = concat('\n', Notation::kTagEnd, '\n');
  while (text.starts_with(Notation::kTagStart)) {
    text.remove_prefix(Notation::kTagStart.size());
    const size_t name = text.starts_with('"') ? string_length(text).value_or(text.size()) : word_length(text);
    const size_t start = name + 2;
    // A value that is no string may hold the closing tag only within quotes, and so not after a new line.
    const size_t end = text.find(closing, start);
    if (end == kNotFound) return std::nullopt;
    parameters.emplace_back(text.substr(0, name), text.substr(start, end - start));
    text.remove_prefix(end + closing.size());
  }
  if (Notation::kTagStart.starts_with(text)) return std::nullopt;
  std::string json;
  for (const auto& [written_name, value] : parameters) {
    const Result<Json> name = written_name.starts_with('"') ? parse_json(written_name) : Json(written_name);
    if (!name.ok()) return std::nullopt;
    json += concat(json.empty() ? "" : ",", dump_json(*name), ':',
                   tagged_value(value, kinds ? (*kinds)[name->get<std::string>()] : uint8_t{0}));
  }
  return concat('{', json, '}');
}

// Calls change(word) for each word outside strings.
std::string with_spaces(std::string_view json, const auto& change) {
  std::string out;
  while (!json.empty()) {
    const size_t word = word_length(json);
    const size_t length =
        json[0] == '"' ? string_length(json).value_or(json.size()) : std::max<size_t>(word, 1);
    out += word > 0 ? change(json.substr(0, word)) : json.substr(0, length);
    if (json[0] == ',' || json[0] == ':') out += ' ';
    json.remove_prefix(length);
  }
  return out;
}

}  // namespace

std::optional<std::string> read_arguments(std::string_view& text, const Notation& notation,
                                          const ParameterKinds* kinds) {
  std::string_view rest = text;
  auto json = notation.kind == Notation::kTags ? take_tagged(rest, kinds) : take_value(rest, notation.quote);
  if (json) text = rest;
  return json;
}

std::string spaced_json(const Json& value) {
  return with_spaces(dump_json(value), [](std::string_view word) { return word; });
}

std::string write_arguments(const Json& arguments, Notation::Kind kind) {
  if (kind != Notation::kKeywords) return spaced_json(arguments);
  std::string list;
  for (const auto& [name, value] : arguments.items()) {
    list +=
        concat(list.empty() ? "" : ", ", is_bare_name(name) ? name : dump_json(name), '=',
               with_spaces(dump_json(value), [](std::string_view word) -> std::string_view {
                 return word == "null" ? "None" : word == "true" ? "True" : word == "false" ? "False" : word;
               }));
  }
  return concat('(', list, ')');
}

}  // namespace linnet
