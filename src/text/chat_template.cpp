#include "text/chat_template.h"

#include <ctime>

#include "base/json.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/parser.h"

namespace linnet {
namespace {

using jinja::Budget;
using jinja::Entries;
using jinja::Value;

Value marked(Budget& budget, std::string_view bytes) {
  jinja::Text text;
  for (size_t end; (end = bytes.find(kControlEnd, bytes.find(kControlStart))) != std::string_view::npos;) {
    const size_t start = bytes.find(kControlStart);
    text.append(bytes.substr(0, start), true);
    text.append(bytes.substr(start + 1, end - start - 1));
    bytes.remove_prefix(end + 1);
  }
  text.append(bytes, true);
  return budget.string(std::move(text));
}

Value from_json(Budget& budget, const Json& json) {
  budget.descend();
  if (json.is_string()) return marked(budget, json.get_ref<const std::string&>());
  if (json.is_boolean()) return Value::boolean(json.get<bool>());
  if (json.is_number_unsigned()) return Value::unsigned_integer(json.get<uint64_t>());
  if (json.is_number_integer()) return Value::integer(json.get<int64_t>());
  if (json.is_number_float()) return Value::real(json.get<double>());
  if (json.is_array()) {
    jinja::Values items;
    for (const Json& item : json) jinja::add_item(items, from_json(budget, item));
    return budget.list(std::move(items));
  }
  if (!json.is_object()) return Value::none();
  Entries entries;
  for (const auto& [key, item] : json.get_ref<const Json::object_t&>())
    entries.set(budget, marked(budget, key), from_json(budget, item));
  return budget.dict(std::move(entries));
}

Value role_from(Budget& budget, std::string_view role) {
  if (role == "developer") role = "system";
  const bool well_known = role == "system" || role == "user" || role == "assistant" || role == "tool";
  return well_known ? budget.string(role) : marked(budget, role);
}

const Json* reasoning_of(const Json& message) {
  for (const std::string_view key : {"reasoning_content", "thinking", "reasoning"})
    if (const Json* reasoning = find_member(message, key)) return reasoning;
  return nullptr;
}

// Like the reference, drops null members and offers the reasoning under both names that templates read.
Value message_from(Budget& budget, const Json& message) {
  Entries entries;
  const Json* reasoning = reasoning_of(message);
  if (reasoning) entries.set(budget, budget.string("thinking"), from_json(budget, *reasoning));
  for (const auto& [key, item] : message.get_ref<const Json::object_t&>()) {
    if (item.is_null()) continue;
    entries.set(
        budget, marked(budget, key),
        key == "role" ? role_from(budget, item.get_ref<const std::string&>()) : from_json(budget, item));
  }
  if (reasoning) entries.set(budget, budget.string("reasoning_content"), from_json(budget, *reasoning));
  return budget.dict(std::move(entries));
}

bool is_given(const Json* json) {
  return json && !json->is_null();
}

Status check(const ChatRequest& request) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  if (!request.messages || !request.messages->is_array())
    return fail(kInvalid, "the messages must be an array");
  if (request.messages->empty()) return fail(kInvalid, "there must be at least one message");
  for (size_t i = 0; i < request.messages->size(); ++i) {
    const Json* role = find_member((*request.messages)[i], "role");
    if (!role || !role->is_string())
      return fail(kInvalid, "message ", i, " must be an object with a string \"role\"");
  }
  if (is_given(request.tools)) {
    if (!request.tools->is_array()) return fail(kInvalid, "the tools must be an array");
    for (size_t i = 0; i < request.tools->size(); ++i)
      if (!(*request.tools)[i].is_object()) return fail(kInvalid, "tool ", i, " must be an object");
  }
  if (is_given(request.variables)) {
    if (!request.variables->is_object()) return fail(kInvalid, "the template variables must be an object");
    for (const char* name : {"messages", "tools", "add_generation_prompt"})
      if (request.variables->contains(name))
        return fail(kInvalid, "a template variable may not be named \"", name, '"');
  }
  return {};
}

Entries variables_for(Budget& budget, const ChatRequest& request,
                      const std::vector<std::pair<std::string, std::string>>& special_tokens) {
  Entries variables;
  const auto define = [&](std::string_view name, Value value) {
    variables.set(budget, budget.string(name), std::move(value));
  };
  for (const auto& [name, spelling] : special_tokens) define(name, budget.string(spelling));
  jinja::Values messages;
  for (const Json& message : *request.messages) jinja::add_item(messages, message_from(budget, message));
  define("messages", budget.list(std::move(messages)));
  define("tools", request.tools ? from_json(budget, *request.tools) : Value::none());
  define("documents", Value::none());
  define("add_generation_prompt", Value::boolean(request.add_generation_prompt));
  if (is_given(request.variables))
    for (const auto& [name, value] : request.variables->get_ref<const Json::object_t&>())
      define(name, from_json(budget, value));
  return variables;
}

// The border that no exception of the engine crosses.
template <typename Work>
auto without_exceptions(Work work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (jinja::Failure& failure) {
    return std::move(failure.error);
  } catch (const std::bad_alloc&) {
    return fail(ErrorCode::kOutOfMemory, "out of memory");
  } catch (const std::exception& exception) {
    return fail(ErrorCode::kInternal, "the chat template: ", exception.what());
  }
}

}  // namespace

struct ChatTemplate::Parsed {
  jinja::Program program;
  std::vector<std::pair<std::string, std::string>> special_tokens;
};

Result<ChatTemplate> ChatTemplate::parse(std::string_view source,
                                         std::vector<std::pair<std::string, std::string>> special_tokens) {
  return without_exceptions([&] {
    auto parsed = std::make_shared<Parsed>();
    jinja::parse_program(source, parsed->program);
    parsed->special_tokens = std::move(special_tokens);
    return ChatTemplate(std::move(parsed));
  });
}

Result<MarkedText> ChatTemplate::render(const ChatRequest& request) const {
  LINNET_TRY(check(request));
  return without_exceptions([&] {
    Budget budget;
    const Entries variables = variables_for(budget, request, parsed_->special_tokens);
    return jinja::run_program(parsed_->program, budget, variables, request.now.value_or(std::time(nullptr)))
        .release();
  });
}

}  // namespace linnet
