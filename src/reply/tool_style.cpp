#include "reply/tool_style.h"

#include <algorithm>

#include "base/json.h"
#include "reply/arguments.h"
#include "reply/pattern.h"
#include "reply/tools.h"

namespace linnet {
namespace {

constexpr const char* kProbeName = "probe_tool";

Json message_of(std::string_view role, std::string_view content) {
  return {{"role", role}, {"content", content}};
}

std::string& content_of(Json& message) {
  return message.at("content").get_ref<std::string&>();
}

void add_paragraph(std::string& text, std::string_view more) {
  text += concat(text.empty() || more.empty() ? "" : "\n\n", more);
}

Json calls_of(const char* name, const Json& arguments) {
  const Json function = {{"name", name}, {"arguments", arguments}};
  return Json::array({{{"id", "probe1234"}, {"type", "function"}, {"function", function}}});
}

// Whether the call of kProbeName with these arguments stands anywhere in spelled text.
bool shows_call(std::string_view text, const CallSyntax& syntax, const Json& arguments) {
  for (; !text.empty(); text.remove_prefix(1)) {
    std::string_view rest = text;
    if (syntax.take_name(rest, true) != kProbeName) continue;
    // Templates that write Python differ in their quotes.
    if (syntax.notation.kind == Notation::kKeywords) return true;
    if (read_arguments(rest, syntax.notation, nullptr) == dump_json(arguments)) return true;
  }
  return false;
}

}  // namespace

ToolStyle::ToolStyle(const ChatTemplate& chat_template, const Tokenizer& tokenizer) {
  const auto rendered = [&](const Json& messages, const Json* tools) {
    Result<MarkedText> prompt = chat_template.render({.messages = &messages, .tools = tools});
    return prompt.ok() ? spelled(tokenizer, prompt->text) : "";
  };
  const auto shows_name = [&](const Json& messages, const Json* tools) {
    return rendered(messages, tools).find(kProbeName) != std::string::npos;
  };
  const Json tools = *read_tools(
      concat(R"([{"name": ")", kProbeName,
             R"(", "parameters": {"type": "object", "properties": {"a": {"type": "string"}}}}])"));
  const Json question = message_of("user", "?"), arguments = {{"a", "b"}};
  Json system = message_of("system", "."), call = message_of("assistant", ""),
       result = message_of("tool", "!");
  system["tools"] = dump_json(tools);
  call["tool_calls"] = calls_of(kProbeName, arguments);
  result.update({{"tool_call_id", "probe1234"}, {"name", kProbeName}});

  takes_system_ = shows_name(Json::array({message_of("system", kProbeName), question}), nullptr);
  if (shows_name(Json::array({question}), &tools)) {
    offer_ = Offer::kVariable;
  } else if (shows_name(Json::array({system, question}), nullptr)) {
    offer_ = Offer::kSystemMember;
  }
  const std::vector<CallSyntax> syntaxes = CallSyntax::all(tokenizer);
  const std::string history = rendered(Json::array({question, call, result}), &tools);
  auto found =
      std::ranges::find_if(syntaxes, [&](const auto& one) { return shows_call(history, one, arguments); });
  writes_calls_ = found != syntaxes.end() && offer_ != Offer::kOwnPrompt;
  if (!writes_calls_) {
    found = std::ranges::find_if(
        syntaxes, [&](const auto& one) { return !one.telltale.empty() && tokenizer.find(one.telltale); });
  }
  // A template that asks for a syntax that is not known here must not be shown the tools.
  if (found == syntaxes.end()) offer_ = Offer::kOwnPrompt;
  syntax_ = found == syntaxes.end() ? syntaxes.back() : *found;
}

Json ToolStyle::with_calls_as_text(const Json& messages) const {
  Json changed = Json::array();
  bool follows_result = false;
  for (size_t index = 0; index < messages.size(); ++index) {
    Json message = messages[index];
    if (const Json* calls = find_member(message, "tool_calls")) {
      content_of(message) += (content_of(message).empty() ? "" : "\n") + syntax_.write(*calls);
      message.erase("tool_calls");
    }
    // The user brings the results, in one message, since many templates insist that roles alternate.
    const bool is_result = message.at("role") == "tool" && offer_ == Offer::kOwnPrompt;
    if (is_result) {
      const std::string name = message.value("name", "");
      std::string text =
          concat("The tool ", name, name.empty() ? "" : " ", "returned:\n", content_of(message));
      if (index + 1 == messages.size() || messages[index + 1].at("role") == "assistant")
        add_paragraph(text, "Now tell me the answer in plain words, unless another tool is needed.");
      message = message_of("user", text);
    }
    if (follows_result && message.at("role") == "user") {
      add_paragraph(content_of(changed.back()), content_of(message));
    } else {
      changed.push_back(std::move(message));
    }
    follows_result = is_result;
  }
  return changed;
}

void ToolStyle::add_offer(Json& messages, const Json& tools) const {
  const Json& role = messages[0].at("role");
  if (role != "system" && role != "developer" && takes_system_)
    messages.insert(messages.begin(), message_of("system", "You are a helpful assistant."));
  Json& first = messages[0];
  if (offer_ == Offer::kSystemMember) {
    Json functions = Json::array();
    for (const Json& tool : tools) functions.push_back(tool.at("function"));
    first["tools"] = spaced_json(functions);
    return;
  }
  std::string offer =
      concat("You have access to the following functions. Use them only if required.\n", spaced_json(tools),
             "\n\nTo call a function, write:\n",
             syntax_.write(calls_of("TOOL_NAME", {{"PARAMETER", "VALUE"}})), "\nOtherwise reply normally.");
  if (!takes_system_) std::swap(offer, content_of(first));
  add_paragraph(content_of(first), offer);
}

Result<MarkedText> ToolStyle::render(const ChatTemplate& chat_template, const ChatRequest& request) const {
  if (writes_calls_ && offer_ == Offer::kVariable) return chat_template.render(request);
  Json messages = writes_calls_ ? *request.messages : with_calls_as_text(*request.messages);
  ChatRequest changed = request;
  changed.messages = &messages;
  if (request.tools && offer_ != Offer::kVariable)
    add_offer(messages, *std::exchange(changed.tools, nullptr));
  return chat_template.render(changed);
}

bool involves_tools(const ChatRequest& request) {
  return request.tools || std::ranges::any_of(*request.messages, [](const Json& message) {
           return message.contains("tool_calls") || message.at("role") == "tool";
         });
}

}  // namespace linnet
