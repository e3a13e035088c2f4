#pragma once

#include <optional>

#include "text/jinja/value.h"

// Values as text. An escape sequence takes the mark of the character that it stands for.
namespace linnet::jinja {

// Append Python's str(value) and repr(value).
void print(Budget& budget, Text& out, const Value& value);
void print_repr(Budget& budget, Text& out, const Value& value);
Value to_string(Budget& budget, const Value& value);
Value escape_html(Budget& budget, const Value& value);

// The options of Python's json.dumps.
struct JsonStyle {
  bool ascii_only = false;
  bool sort_keys = false;
  std::optional<Text> indent;
  Text item_separator{", "};
  Text key_separator{": "};
};

void print_json(Budget& budget, Text& out, const Value& value, const JsonStyle& style, size_t level = 0);

}  // namespace linnet::jinja
