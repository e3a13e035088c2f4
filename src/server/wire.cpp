#include "server/wire.h"

#include <sodium.h>

#include <cmath>

#include "base/ascii.h"

namespace linnet::server {
namespace {

Json json_of_token(const Odds& odds) {
  constexpr float kNever = -9999;  // JSON has no infinity.
  return {{"token", odds.bytes},
          {"logprob", std::max(odds.logprob, kNever)},
          {"bytes", std::vector<uint8_t>(odds.bytes.begin(), odds.bytes.end())}};
}

}  // namespace

std::optional<double> read_keep_alive(const Fields& value) {
  if (!value) return std::nullopt;
  const Result<double> seconds = parse_duration(value->is_string() ? value.text() : dump_json(value.json()));
  if (seconds.ok()) return *seconds;
  value.reject(seconds.error().message);
  return std::nullopt;
}

std::string read_content(const Fields& content) {
  if (!content->is_array()) return content.text();
  std::string joined;
  for (const Fields& part : content.list()) {
    const std::string type = part["type"].required_text();
    if (!type.ends_with("text") && type != "refusal") part.reject(concat(kTextOnly, ", not ", type));
    joined += concat(joined.empty() ? "" : "\n", part[type == "refusal" ? "refusal" : "text"].text());
  }
  return joined;
}

Call read_call(const Fields& function, std::string id) {
  const Fields arguments = function["arguments"];
  return {std::move(id), function["name"].required_text(),
          arguments->is_object() ? dump_json(arguments.json()) : arguments.text()};
}

std::string read_role(const Fields& role) {
  std::string name = in_lower_case(role.required_text());
  constexpr std::array kRoles = {"system", "developer", "user", "assistant", "tool"};
  if (std::ranges::count(kRoles, name) == 0)
    role.reject(concat("expected system, developer, user, assistant or tool, not \"", name, '"'));
  return name;
}

Message read_message(const Fields& message) {
  Message read = {read_role(message["role"]), read_content(message["content"])};
  for (const char* key : {"thinking", "reasoning", "reasoning_content"}) {
    if (message[key]) read.reasoning = message[key].text();
  }
  for (const Fields& call : message["tool_calls"].list())
    read.calls.push_back(read_call(call["function"], call["id"].text()));
  read.call_id = message["tool_call_id"].text();
  read.tool_name = message[message["tool_name"] ? "tool_name" : "name"].text();
  // No template has a place for a speaker's name, and the model should still see it.
  if (read.role == "user" && !message["name"].text().empty())
    read.content = concat(message["name"].text(), ": ", read.content);
  for (const char* key : {"images", "audio"}) message[key].refuse(kTextOnly);
  message["function_call"].refuse("use tool_calls");
  return read;
}

void read_thinking(const Fields& value, Job& job) {
  if (value->is_boolean()) {
    job.think = value.flag() ? LINNET_THINK_ON : LINNET_THINK_OFF;
  } else if (const auto level = value.one_of({"none", "minimal", "low", "medium", "high", "xhigh", "max"})) {
    constexpr std::array<uint32_t, 7> kTokens = {0, 64, 256, 1024};
    job.think = *level == 0 ? LINNET_THINK_OFF : LINNET_THINK_ON;
    job.reasoning_tokens = kTokens[*level];
  }
}

void read_logprobs(bool are_wanted, const Fields& top, Job& job) {
  constexpr uint32_t kMostAlternatives = 20;
  const uint32_t count = top.as<uint32_t>().value_or(0);
  if (count > kMostAlternatives) top.reject(concat("there can be at most ", kMostAlternatives));
  if (are_wanted || count > 0) job.parameters.sampling.logprobs = count;
}

Json json_of_odds(const std::vector<Odds>& odds) {
  Json list = Json::array();
  for (const Odds& one : odds) {
    Json& top = list.emplace_back(json_of_token(one))["top_logprobs"] = Json::array();
    for (const Odds& other : one.top) top.push_back(json_of_token(other));
  }
  return list;
}

Json linnet_report(const Answer& answer) {
  const linnet_generate_result& result = answer.result;
  return {{"context", answer.context},
          {"cached_tokens", result.cached_tokens},
          {"dropped_tokens", result.dropped_tokens},
          {"dropped_messages", result.dropped_messages},
          {"steered", result.steered},
          {"reasoning_was_cut", result.reasoning_was_cut},
          {"capped", result.capped},
          {"heat", name_of(result.hottest)}};
}

std::string random_id(std::string_view prefix) {
  std::array<uint8_t, 12> bytes{};
  randombytes_buf(bytes.data(), bytes.size());
  return concat(prefix, to_hex(bytes));
}

}  // namespace linnet::server
