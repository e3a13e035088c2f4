#include "reply/tools.h"

#include <set>

#include "base/json.h"
#include "grammar/source.h"

namespace linnet {
namespace {

Result<Json> wrapped_tool(const Json& given) {
  if (!given.is_object()) return fail(ErrorCode::kMalformed, "it must be an object");
  LINNET_ASSIGN(const auto type, member_or<std::string>(given, "type", "function"));
  if (type != "function")
    return fail(ErrorCode::kUnsupported, "its type is \"", type, R"(", not "function")");
  const Json* inner = find_member(given, "function");
  Json function = inner ? *inner : given;
  LINNET_ASSIGN(const auto name, member<std::string>(function, "name"));
  LINNET_TRY(check_tool_name(name));
  function.erase("type");
  // Other interfaces' names for it. Left as they are, the tool would seem to take nothing.
  for (const char* key : {"input_schema", "inputSchema"}) {
    if (const Json* schema = find_member(function, key); schema && !find_member(function, "parameters")) {
      Json copy = *schema;
      function.erase(key);
      function["parameters"] = std::move(copy);
    }
  }
  const Json* parameters = find_member(function, "parameters");
  if (parameters && !parameters->is_object())
    return fail(ErrorCode::kMalformed, "its parameters must be a JSON Schema, as an object");
  if (!parameters || parameters->empty())
    function["parameters"] = {{"type", "object"}, {"properties", Json::object()}};
  if (!find_member(function, "description")) function["description"] = "";
  return Json{{"type", "function"}, {"function", std::move(function)}};
}

}  // namespace

size_t tool_name_length(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";
  return std::min(text.find_first_not_of(kLetters), text.size());
}

Status check_tool_name(std::string_view name) {
  if (!name.empty() && name.size() <= kMaxToolNameBytes && tool_name_length(name) == name.size()) return {};
  return fail(ErrorCode::kInvalidArgument, "a tool's name must be 1 to ", kMaxToolNameBytes,
              " of the letters A to Z, digits and _-.:/, not \"", name.substr(0, 2 * kMaxToolNameBytes), '"');
}

Result<Json> read_tools(std::string_view text) {
  if (text.size() > kMaxGrammarBytes)
    return fail(ErrorCode::kLimit, "they have ", text.size(), " bytes, and the limit is ", kMaxGrammarBytes);
  LINNET_ASSIGN(const Json given, parse_json(text));
  if (!given.is_array())
    return fail(ErrorCode::kMalformed, "they must be a JSON list, not ", given.type_name());
  if (given.size() > kMaxTools)
    return fail(ErrorCode::kLimit, "there are ", given.size(), ", and the limit is ", kMaxTools);
  Json tools = Json::array();
  std::set<std::string> names;
  for (const Json& one : given) {
    LINNET_ASSIGN(Json tool, within(concat("tool ", tools.size() + 1), wrapped_tool(one)));
    if (!names.insert(name_of_tool(tool)).second)
      return fail(ErrorCode::kInvalidArgument, "two are named \"", name_of_tool(tool), '"');
    tools.push_back(std::move(tool));
  }
  return tools;
}

const std::string& name_of_tool(const Json& tool) {
  return tool.at("function").at("name").get_ref<const std::string&>();
}

const Json& parameters_of_tool(const Json& tool) {
  return tool.at("function").at("parameters");
}

}  // namespace linnet
