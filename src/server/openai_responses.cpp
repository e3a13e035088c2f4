#include "server/openai.h"
#include "server/times.h"

namespace linnet::server {
namespace {

// Reasoning, text and calls are items of their own here, and one message to a template.
void read_item(const Fields& item, std::vector<Message>& messages) {
  enum { kMessage, kCall, kResult, kReasoning };
  const size_t type = item["type"]
                          .one_of({"message", "function_call", "function_call_output", "reasoning"})
                          .value_or(kMessage);
  if (type == kResult) {
    messages.push_back(
        {.role = "tool", .content = read_content(item["output"]), .call_id = item["call_id"].text()});
    return;
  }
  const std::string role = type == kMessage ? read_role(item["role"]) : "assistant";
  const bool joins = role == "assistant" && !messages.empty() && messages.back().role == role;
  Message& message = joins ? messages.back() : messages.emplace_back(Message{role});
  if (type == kMessage) message.content += read_content(item["content"]);
  if (type == kCall) message.calls.push_back(read_call(item, item["call_id"].text()));
  if (type == kReasoning) message.reasoning += read_content(item[item["content"] ? "content" : "summary"]);
}

Job read_response_job(const Fields& body) {
  Job job = read_openai_job(body);
  if (std::string instructions = body["instructions"].text(); !instructions.empty())
    job.messages.push_back({"system", std::move(instructions)});
  if (const Fields input = body["input"]; input->is_array()) {
    for (const Fields& item : input.list()) read_item(item, job.messages);
  } else {
    job.messages.push_back({"user", input.required_text()});
  }
  if (job.messages.empty()) body["input"].reject("it is required");
  read_openai_format(body["text"]["format"], body["text"]["format"], job);
  read_openai_tools(body, job);
  const auto is_logprobs = [](const Fields& one) { return one.text() == "message.output_text.logprobs"; };
  read_logprobs(std::ranges::any_of(body["include"].list(), is_logprobs), body["top_logprobs"], job);
  job.rolls = body["truncation"].one_of({"disabled", "auto"}) == 1u;
  body["text"]["verbosity"].one_of({"medium"});
  for (const char* key : {"prompt", "context_management"})
    body[key].refuse("this server stores nothing; send the whole input");
  body["response_format"].refuse("use text.format");
  if (body["n"].as<uint32_t>().value_or(1) != 1) body["n"].reject("use /v1/chat/completions");
  return job;
}

// Builds the response piece by piece, and tells a stream of each step.
class ResponseBuilder {
 public:
  ResponseBuilder(const Request& request, bool streams) : request_(request), streams_(streams) {
    response_ = {{"id", random_id("resp_")}, {"object", "response"}, {"created_at", whole_unix_seconds()},
                 {"status", "in_progress"},  {"error", nullptr},     {"incomplete_details", nullptr},
                 {"output", Json::array()},  {"usage", nullptr},     {"store", false}};
    const Json echoed = {
        {"model", nullptr},         {"instructions", nullptr},    {"max_output_tokens", nullptr},
        {"temperature", nullptr},   {"top_p", nullptr},           {"reasoning", nullptr},
        {"tools", Json::array()},   {"tool_choice", "auto"},      {"parallel_tool_calls", true},
        {"truncation", "disabled"}, {"metadata", Json::object()}, {"text", {{"format", {{"type", "text"}}}}}};
    for (const auto& [key, usual] : echoed.items())
      response_[key] = request.body[key] ? request.body[key].json() : usual;
  }

  bool add(const Output& piece) {
    if (!piece.reasoning.empty()) extend(kReasoning, piece.reasoning);
    for (Json& odds : json_of_odds(piece.odds)) {
      if (piece.reasoning.empty()) unsent_odds_.push_back(std::move(odds));
    }
    if (!piece.text.empty()) extend(kText, piece.text);
    for (const Call& call : piece.calls) add_call(call);
    return is_wanted_;
  }

  Status finish(const Answer& answer) {
    const linnet_generate_result& result = answer.result;
    const bool is_cut = result.finish_reason == LINNET_FINISH_LENGTH;
    const char* status = is_cut ? "incomplete" : "completed";
    if (items_.empty() && open_ == kNothing) open_item(kText);
    close_item(status);
    response_.update({{"status", status}, {"output", std::move(items_)}, {"linnet", linnet_report(answer)}});
    if (is_cut) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    response_["usage"] = {{"input_tokens", result.prompt_tokens},
                          {"input_tokens_details", {{"cached_tokens", result.cached_tokens}}},
                          {"output_tokens", result.generated_tokens},
                          {"output_tokens_details", {{"reasoning_tokens", result.reasoning_tokens}}},
                          {"total_tokens", result.prompt_tokens + result.generated_tokens}};
    if (!streams_) return request_.reply(response_);
    tell(status, {{"response", response_}});
    return {};
  }

 private:
  enum Kind { kNothing, kReasoning, kText };

  void tell(std::string_view event, const Json& fields) {
    const auto emit = [&](std::string_view name, const Json& more) {
      Json json = {{"type", concat("response.", name)}, {"sequence_number", events_++}};
      json.update(more);
      is_wanted_ = request_.emit(json);
    };
    if (!streams_) return;
    if (events_ == 0) {
      for (const char* opening : {"created", "in_progress"}) emit(opening, {{"response", response_}});
    }
    emit(event, fields);
  }

  void tell_of_item(std::string_view event, Json fields) {
    fields.update({{"item_id", item_["id"]}, {"output_index", items_.size()}});
    if (open_ != kNothing) fields["content_index"] = 0;
    tell(event, fields);
  }

  Json part() const {
    if (open_ == kReasoning) return {{"type", "reasoning_text"}, {"text", text_}};
    return {{"type", "output_text"}, {"text", text_}, {"annotations", Json::array()}, {"logprobs", odds_}};
  }

  void begin_item(Json item) {
    close_item("completed");
    item_ = std::move(item);
    item_["status"] = "in_progress";
    tell("output_item.added", {{"output_index", items_.size()}, {"item", item_}});
  }

  void end_item(std::string_view status) {
    item_["status"] = status;
    tell("output_item.done", {{"output_index", items_.size()}, {"item", item_}});
    items_.push_back(std::move(item_));
  }

  void open_item(Kind kind) {
    begin_item(kind == kText ? Json{{"id", random_id("msg_")},
                                    {"type", "message"},
                                    {"role", "assistant"},
                                    {"content", Json::array()}}
                             : Json{{"id", random_id("rs_")},
                                    {"type", "reasoning"},
                                    {"summary", Json::array()},
                                    {"content", Json::array()}});
    open_ = kind, text_.clear(), odds_ = Json::array();
    tell_of_item("content_part.added", {{"part", part()}});
  }

  void close_item(std::string_view status) {
    if (open_ == kNothing) return;
    tell_of_item(open_ == kText ? "output_text.done" : "reasoning_text.done",
                 {{"text", text_}, {"logprobs", odds_}});
    tell_of_item("content_part.done", {{"part", part()}});
    item_["content"].push_back(part());
    open_ = kNothing;
    end_item(status);
  }

  void extend(Kind kind, const std::string& more) {
    if (open_ != kind) open_item(kind);
    text_ += more;
    const Json odds = std::exchange(unsent_odds_, Json::array());
    odds_.insert(odds_.end(), odds.begin(), odds.end());
    tell_of_item(kind == kText ? "output_text.delta" : "reasoning_text.delta",
                 {{"delta", more}, {"logprobs", odds}});
  }

  void add_call(const Call& call) {
    unsent_odds_.clear();
    begin_item({{"id", random_id("fc_")},
                {"type", "function_call"},
                {"call_id", call.id},
                {"name", call.name},
                {"arguments", ""}});
    tell_of_item("function_call_arguments.delta", {{"delta", call.arguments}});
    tell_of_item("function_call_arguments.done", {{"name", call.name}, {"arguments", call.arguments}});
    item_["arguments"] = call.arguments;
    end_item("completed");
  }

  const Request& request_;
  const bool streams_;
  bool is_wanted_ = true;
  size_t events_ = 0;
  Json response_, items_ = Json::array(), item_, odds_, unsent_odds_ = Json::array();
  Kind open_ = kNothing;
  std::string text_;
};

}  // namespace

Status openai_responses(const Request& request) {
  const Job job = read_response_job(request.body);
  ResponseBuilder builder(request, request.body["stream"].flag());
  LINNET_TRY(request.body.status());
  LINNET_ASSIGN(const Answer answer,
                generate(request, job, [&](const Output& piece) { return builder.add(piece); }));
  return builder.finish(answer);
}

}  // namespace linnet::server
