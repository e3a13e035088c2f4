#include "reply/call_syntax.h"

#include <algorithm>

#include "base/json.h"
#include "reply/arguments.h"
#include "reply/pattern.h"
#include "reply/tools.h"

namespace linnet {
namespace {

std::vector<CallSyntax> known_syntaxes() {
  const std::string named = R"({~"name": ")", with_arguments = R"(", "arguments": )";
  const auto list = [&](std::string open, std::string close, std::string_view telltale = {}) {
    return CallSyntax{std::move(open), {named}, with_arguments, {}, "~}", ", ", std::move(close), telltale};
  };
  return {
      // Hermes, and Qwen up to 3.
      {"", {"<tool_call>\n" + named}, with_arguments, {}, "~}\n</tool_call>", "\n", "", "<tool_call>"},
      // Qwen 3.5.
      {"", {"<tool_call>\n<function="}, ">\n", {Notation::kTags}, "</function>\n</tool_call>", "\n"},
      // Gemma 4.
      {"", {"<|tool_call>call:"}, "", {Notation::kBare, R"(<|"|>)"}, "<tool_call|>", ""},
      // LFM2.
      {"<|tool_call_start|>[~",
       {""},
       "",
       {Notation::kKeywords},
       "",
       ", ",
       "~]<|tool_call_end|>",
       "<|tool_call_start|>"},
      // Mistral, since Small 3.2 and before it.
      {"", {"[TOOL_CALLS]"}, "[ARGS]", {}, "", ""},
      list("[TOOL_CALLS]~[~", "~]"),
      // Phi-4-mini.
      list("<|tool_call|>~[~", "~]<|/tool_call|>", "<|tool_call|>"),
      // Llama 3, whose templates refuse a second call.
      {"", {named, R"({~"type": "function", "name": ")"}, R"(", "parameters": )", {}, "~}", std::nullopt},
      // SmolLM2 was trained on this, though its template does not show it.
      list("<tool_call>~[~", "~]~</tool_call>"),
  };
}

}  // namespace

std::vector<CallSyntax> CallSyntax::all(const Tokenizer& tokenizer) {
  std::vector<CallSyntax> syntaxes = known_syntaxes();
  for (CallSyntax& one : syntaxes) {
    for (std::string* part :
         {&one.open, &one.after_name, &one.notation.quote, &one.after_arguments, &one.close})
      *part = spelled(tokenizer, *part);
    for (std::string& part : one.before_name) part = spelled(tokenizer, part);
  }
  return syntaxes;
}

char CallSyntax::name_ender() const {
  return !after_name.empty() ? after_name[0] : notation.kind == Notation::kKeywords ? '(' : '{';
}

std::optional<std::string_view> CallSyntax::take_name(std::string_view& text, bool is_first) const {
  std::string_view rest = text;
  if (!skip_pattern(rest, is_first ? '~' + open : after_arguments + between.value_or("")) ||
      std::ranges::none_of(before_name, [&](const std::string& one) { return skip_pattern(rest, one); }))
    return std::nullopt;
  const std::string_view name = rest.substr(0, tool_name_length(rest));
  rest.remove_prefix(name.size());
  if (name.empty() || !rest.starts_with(name_ender()) || !skip_pattern(rest, after_name)) return std::nullopt;
  text = rest;
  return name;
}

std::string CallSyntax::write(const Json& calls) const {
  std::string text;
  for (const Json& call : calls) {
    const Json& function = call.at("function");
    text += concat(written(text.empty() ? open : between.value_or("\n")), written(before_name[0]),
                   function.at("name").get<std::string>(), written(after_name),
                   write_arguments(function.at("arguments"), notation.kind), written(after_arguments));
  }
  return text + written(close);
}

}  // namespace linnet
