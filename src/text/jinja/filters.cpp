// The filters on strings and numbers.

#include <algorithm>
#include <cmath>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/formatting.h"
#include "text/jinja/numbers.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/string_functions.h"

namespace linnet::jinja {
namespace {

constexpr uint64_t kStepsPerConversion = 32;

Value string(const Call& call) {
  return to_string(call.budget, call.self);
}

Value safe(const Call& call) {
  return call.budget.string(string(call).text(), true);
}

Value escape(const Call& call) {
  return escape_html(call.budget, call.self);
}

Value or_default(const Call& call) {
  if (!call.self.is(Kind::kUndefined) && (!call.flag(1) || call.self.truthy())) return call.self;
  return call.bound[0] ? call[0] : call.budget.string("");
}

template <Case wanted>
Value in_case(const Call& call) {
  return call.budget.string(change_case(call.budget, string(call).text(), wanted), call.self.is_markup());
}

Value trim(const Call& call) {
  return call.budget.string(strip(call.budget, string(call).text(), call[0], Side::kBoth),
                            call.self.is_markup());
}

Value center(const Call& call) {
  return call.budget.string(
      pad(call.budget, string(call).text(), call.integer_or(0, 80), Text(" "), Side::kBoth));
}

Value replace_filter(const Call& call) {
  Budget& budget = call.budget;
  return budget.string(replace(budget, string(call).text(), to_string(budget, call[0]).view(),
                               to_string(budget, call[1]).text(), call.integer_or(2, -1)));
}

// A string as it is, or so many spaces.
Text indentation(Budget& budget, const Value& width) {
  if (width.is(Kind::kString)) return budget.string(width.text()).text();
  return pad(budget, Text(), width.as_integer(), Text(" "), Side::kLeft);
}

Value indent(const Call& call) {
  const Text prefix = indentation(call.budget, call.given(0) ? call[0] : Value::integer(4));
  Text text = call.self.text();
  text.append("\n");
  Text out;
  size_t offset = 0;
  const Values lines = split_lines(call.budget, text, false),
               whole_lines = split_lines(call.budget, text, true);
  for (size_t i = 0; i < lines.size(); offset += whole_lines[i++].view().size()) {
    if (i > 0) out.append("\n", text.marked_at(offset - 1));
    if (i == 0 ? call.flag(1) : call.flag(2) || lines[i].truthy()) out.append(prefix);
    out.append(lines[i].text());
  }
  return call.budget.string(std::move(out), call.self.is_markup());
}

Value truncate(const Call& call) {
  Budget& budget = call.budget;
  const Value ending = call.given(2) ? call[2] : budget.string("...");
  const int64_t limit = call.integer_or(0, 255), leeway = call.integer_or(3, 5);
  const auto ending_length = static_cast<int64_t>(length_of(budget, ending));
  if (limit < ending_length || leeway < 0)
    stop(ErrorCode::kTemplate, "'truncate' got too small a length or leeway");
  if (static_cast<int64_t>(length_of(budget, call.self)) - leeway <= limit) return call.self;
  Text out = call.self.text().slice(0, offset_of_character(call.self.view(), limit - ending_length));
  if (!call.flag(1)) out.cut_tail(std::min(out.view().rfind(' '), out.size()));
  out.append(ending.text());
  return budget.string(std::move(out));
}

Value wordcount(const Call& call) {
  const Value text = string(call);
  call.budget.step(text.view().size());
  size_t count = 0;
  bool in_word = false;
  for (size_t at = 0; at < text.view().size();) {
    const auto [code, length] = character_at(text.view(), at);
    const bool was_in_word = std::exchange(in_word, code == '_' || is_alphanumeric(code));
    count += in_word && !was_in_word;
    at += length;
  }
  return Value::count(count);
}

Value format(const Call& call) {
  const auto& [positional, named] = call.arguments;
  if (named.size() > 0 && !positional.empty())
    stop(ErrorCode::kTemplate, "'format' takes positional or named arguments, but not both");
  const Value values =
      named.size() > 0 ? call.budget.dict(named) : call.budget.sequence(Kind::kTuple, positional);
  return format_percent(call.budget, string(call).text(), values);
}

Value tojson(const Call& call) {
  JsonStyle style{.ascii_only = call.flag(0), .sort_keys = call.flag(3)};
  if (call.given(1)) {
    style.indent = indentation(call.budget, call[1]);
    style.item_separator = Text(",");
  }
  if (call.given(2)) {
    const Value separators = iterate(call.budget, call[2]);
    if (separators.items().size() != 2) separators.reject("two separators");
    style.item_separator = separators.items()[0].text();
    style.key_separator = separators.items()[1].text();
    call.budget.scanned(style.item_separator.footprint() + style.key_separator.footprint());
  }
  Text out;
  print_json(call.budget, out, call.self, style);
  return call.budget.string(std::move(out));
}

Text number_text(const Call& call) {
  call.budget.step(kStepsPerConversion + call.self.view().size());
  return strip(call.budget, call.self.text(), Value::none(), Side::kBoth);
}

std::optional<double> real_of(const Call& call) {
  if (call.self.is(Kind::kString)) return parse_real(number_text(call).view());
  if (call.self.is_number() || call.self.is(Kind::kUndefined)) return call.self.as_real();
  return std::nullopt;
}

Value to_float(const Call& call) {
  if (const auto number = real_of(call)) return Value::real(*number);
  return call.bound[0] ? call[0] : Value::real(0);
}

Value to_int(const Call& call) {
  if (call.self.is_integer()) return Value::integer(call.self.as_integer());
  if (const int64_t base = call.integer_or(1, 10); call.self.is(Kind::kString) && base >= 2 && base <= 36)
    if (const auto number = parse_integer(number_text(call).view(), static_cast<int>(base)))
      return Value::integer(*number);
  if (const auto number = real_of(call); number && std::isfinite(*number))
    return Value::integer(truncate_to_integer(*number));
  return call.bound[0] ? call[0] : Value::integer(0);
}

Value absolute(const Call& call) {
  return std::signbit(call.self.as_real()) ? negate(call.self) : negate(negate(call.self));
}

Value round_number(const Call& call) {
  call.budget.step(kStepsPerConversion);
  const double number = call.self.as_real();
  const int64_t places = call.integer_or(0, 0);
  const double scale = std::pow(10.0, static_cast<double>(places));
  const Value method = call.given(1) ? call[1] : call.budget.string("common");
  // Adding zero turns -0.0 into 0.0, as Python's detour through an integer does.
  if (method.view() == "ceil") return Value::real(std::ceil(number * scale) / scale + 0.0);
  if (method.view() == "floor") return Value::real(std::floor(number * scale) / scale + 0.0);
  if (method.view() != "common") stop(ErrorCode::kTemplate, "'round' has no method '", method.view(), "'");
  if (places < 0) stop(ErrorCode::kUnsupported, "'round' with a negative precision is not supported");
  if (call.self.is_integer()) return Value::integer(call.self.as_integer());
  return Value::real(parse_real(real_with_precision(number, 'f', places)).value_or(number));
}

constexpr Builtin kFilters[] = {
    {"abs", absolute},
    {"capitalize", in_case<Case::kCapitalized>},
    {"center", center, {"width"}},
    {"d", or_default, {"default_value", "boolean"}},
    {"default", or_default, {"default_value", "boolean"}},
    {"e", escape},
    {"escape", escape},
    {"float", to_float, {"default"}},
    {"format", format, {kVariadic}},
    {"indent", indent, {"width", "first", "blank"}},
    {"int", to_int, {"default", "base"}},
    {"lower", in_case<Case::kLower>},
    {"replace", replace_filter, {"old", "new", "count"}, 2},
    {"round", round_number, {"precision", "method"}},
    {"safe", safe},
    {"string", string},
    {"title", in_case<Case::kJinjaTitle>},
    {"tojson", tojson, {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {"trim", trim, {"chars"}},
    {"truncate", truncate, {"length", "killwords", "end", "leeway"}},
    {"upper", in_case<Case::kUpper>},
    {"wordcount", wordcount},
};

}  // namespace

const Builtin* find_filter(std::string_view name) {
  const Builtin* filter = find_in(kFilters, name);
  return filter ? filter : find_sequence_filter(name);
}

}  // namespace linnet::jinja
