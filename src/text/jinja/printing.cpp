#include "text/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "text/jinja/numbers.h"
#include "text/jinja/operators.h"

namespace linnet::jinja {
namespace {

constexpr uint64_t kStepsPerNumber = 8;

// `escape` gives a character's replacement, or an empty string to keep it.
template <typename Escape>
void print_escaped(Budget& budget, Text& out, const Text& text, Escape escape) {
  budget.scanned(text.size());
  size_t kept_from = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = character_at(text.view(), at);
    if (const std::string replacement = escape(code); !replacement.empty()) {
      budget.step(2);
      out.append(text, kept_from, at);
      out.append(replacement, text.marked_at(at));
      kept_from = at + length;
    }
    at += length;
  }
  out.append(text, kept_from, text.size());
}

std::string common_escape(char32_t code, char quote) {
  if (code == '\\' || code == static_cast<char32_t>(quote)) return {'\\', static_cast<char>(code)};
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return {};
}

bool is_printable(char32_t code) {
  if (code < 0x80) return code >= 0x20 && code < 0x7F;
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS;
}

void print_string_repr(Budget& budget, Text& out, const Text& text) {
  const auto has = [&](char letter) { return text.view().find(letter) != std::string_view::npos; };
  const std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  out.append(quote);
  print_escaped(budget, out, text, [&](char32_t code) {
    std::string common = common_escape(code, quote[0]);
    if (!common.empty() || is_printable(code)) return common;
    if (code < 0x100) return concat("\\x", digits_of(code, 16, 2));
    return code < 0x10000 ? concat("\\u", digits_of(code, 16, 4)) : concat("\\U", digits_of(code, 16, 8));
  });
  out.append(quote);
}

void print_json_string(Budget& budget, Text& out, const Text& text, bool ascii_only) {
  const auto unit = [](char32_t code) { return concat("\\u", digits_of(code, 16, 4)); };
  out.append("\"");
  print_escaped(budget, out, text, [&](char32_t code) -> std::string {
    if (code == '\b') return "\\b";
    if (code == '\f') return "\\f";
    std::string common = common_escape(code, '"');
    if (!common.empty() || (code >= 0x20 && (code < 0x7F || !ascii_only))) return common;
    if (code < 0x10000) return unit(code);
    return unit(0xD800 + ((code - 0x10000) >> 10)) + unit(0xDC00 + (code & 0x3FF));
  });
  out.append("\"");
}

void print_number(Budget& budget, Text& out, const Value& number) {
  budget.step(kStepsPerNumber);
  if (number.is(Kind::kFloat)) return out.append(shortest_real(number.as_real()));
  if (number.is(Kind::kWideInt)) return out.append(concat(number.as_wide_integer()));
  out.append(concat(number.as_integer()));
}

void print_items(Budget& budget, Text& out, std::string_view open, const Values& items,
                 std::string_view close) {
  out.append(open);
  for (const Value& item : items) {
    if (&item != items.data()) out.append(", ");
    print_repr(budget, out, item);
  }
  out.append(close);
}

void print_entries(Budget& budget, Text& out, const Entries& entries) {
  out.append("{");
  std::string_view separator;
  for (const auto& [key, value] : entries) {
    out.append(std::exchange(separator, ", "));
    print_repr(budget, out, key);
    out.append(": ");
    print_repr(budget, out, value);
  }
  out.append("}");
}

void print_json_scalar(Budget& budget, Text& out, const Value& value) {
  if (value.is(Kind::kNone)) return out.append("null");
  if (value.is(Kind::kBool)) return out.append(value.truthy() ? "true" : "false");
  if (!value.is_number()) value.reject("a value that JSON can hold");
  if (std::isnan(value.as_real())) return out.append("NaN");
  if (std::isinf(value.as_real())) return out.append(value.as_real() < 0 ? "-Infinity" : "Infinity");
  print_number(budget, out, value);
}

void break_json_line(Budget& budget, Text& out, const JsonStyle& style, size_t level) {
  if (!style.indent) return;
  budget.step(level);
  out.append("\n");
  for (size_t i = 0; i < level; ++i) out.append(*style.indent);
}

void print_json_array(Budget& budget, Text& out, const Values& items, const JsonStyle& style, size_t level) {
  out.append("[");
  for (const Value& item : items) {
    if (&item != items.data()) out.append(style.item_separator);
    break_json_line(budget, out, style, level + 1);
    print_json(budget, out, item, style, level + 1);
  }
  if (!items.empty()) break_json_line(budget, out, style, level);
  out.append("]");
}

void print_json_object(Budget& budget, Text& out, const Entries& entries, const JsonStyle& style,
                       size_t level) {
  std::vector<const Entries::Entry*> ordered;
  for (const auto& entry : entries) ordered.push_back(&entry);
  if (style.sort_keys) {
    // Heap sort stays within bounds even when a NaN key makes the order inconsistent.
    const auto before = [&](auto* a, auto* b) { return less(budget, a->key, b->key); };
    std::make_heap(ordered.begin(), ordered.end(), before);
    std::sort_heap(ordered.begin(), ordered.end(), before);
  }
  out.append("{");
  for (const Entries::Entry* entry : ordered) {
    if (entry != ordered.front()) out.append(style.item_separator);
    break_json_line(budget, out, style, level + 1);
    if (entry->key.is(Kind::kString)) {
      print_json_string(budget, out, entry->key.text(), style.ascii_only);
    } else {
      out.append("\"");
      print_json_scalar(budget, out, entry->key);
      out.append("\"");
    }
    out.append(style.key_separator);
    print_json(budget, out, entry->value, style, level + 1);
  }
  if (!ordered.empty()) break_json_line(budget, out, style, level);
  out.append("}");
}

}  // namespace

void print(Budget& budget, Text& out, const Value& value) {
  if (value.is(Kind::kString)) {
    budget.copied(value.text().footprint());
    out.append(value.text());
  } else if (!value.is(Kind::kUndefined)) {
    print_repr(budget, out, value);
  }
}

void print_repr(Budget& budget, Text& out, const Value& value) {
  budget.descend();
  switch (value.kind()) {
    case Kind::kUndefined: return out.append("Undefined");
    case Kind::kNone: return out.append("None");
    case Kind::kBool: return out.append(value.truthy() ? "True" : "False");
    case Kind::kInt:
    case Kind::kWideInt:
    case Kind::kFloat: return print_number(budget, out, value);
    case Kind::kString:
      if (value.is_markup()) out.append("Markup(");
      print_string_repr(budget, out, value.text());
      return out.append(value.is_markup() ? ")" : "");
    case Kind::kList: return print_items(budget, out, "[", value.items(), "]");
    case Kind::kTuple:
      return print_items(budget, out, "(", value.items(), value.items().size() == 1 ? ",)" : ")");
    case Kind::kKeys:
    case Kind::kValues:
    case Kind::kItems:
      out.append(value.type_name());
      return print_items(budget, out, "([", value.items(), "])");
    case Kind::kDict: return print_entries(budget, out, value.entries());
    default: stop(ErrorCode::kUnsupported, "printing a ", value.type_name(), " is not supported");
  }
}

Value to_string(Budget& budget, const Value& value) {
  if (value.is(Kind::kString)) return value;
  Text text;
  print(budget, text, value);
  return budget.string(std::move(text));
}

Value escape_html(Budget& budget, const Value& value) {
  if (value.is_markup()) return value;
  Text out;
  print_escaped(budget, out, to_string(budget, value).text(), [](char32_t code) -> std::string {
    switch (code) {
      case '&': return "&amp;";
      case '<': return "&lt;";
      case '>': return "&gt;";
      case '"': return "&#34;";
      case '\'': return "&#39;";
      default: return {};
    }
  });
  return budget.string(std::move(out), true);
}

void print_json(Budget& budget, Text& out, const Value& value, const JsonStyle& style, size_t level) {
  budget.descend();
  switch (value.kind()) {
    case Kind::kString: return print_json_string(budget, out, value.text(), style.ascii_only);
    case Kind::kList:
    case Kind::kTuple: return print_json_array(budget, out, value.items(), style, level);
    case Kind::kDict: return print_json_object(budget, out, value.entries(), style, level);
    default: return print_json_scalar(budget, out, value);
  }
}

}  // namespace linnet::jinja
