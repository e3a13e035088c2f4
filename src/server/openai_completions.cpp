#include "server/openai.h"

namespace linnet::server {
namespace {

Json message_fields(const Output& output, bool is_first, bool streams) {
  Json message = Json::object();
  if (is_first) message = {{"role", "assistant"}, {"content", output.calls.empty() ? Json("") : Json()}};
  if (!output.text.empty()) message["content"] = output.text;
  // Clients know it by either name.
  if (!output.reasoning.empty())
    message.update({{"reasoning", output.reasoning}, {"reasoning_content", output.reasoning}});
  size_t index = output.first_call;
  for (const Call& call : output.calls) {
    Json json = {{"id", call.id},
                 {"type", "function"},
                 {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
    if (streams) json["index"] = index++;
    message["tool_calls"].push_back(std::move(json));
  }
  Json fields = {{streams ? "delta" : "message", std::move(message)}};
  if (!output.odds.empty())
    fields["logprobs"] = {{"content", json_of_odds(output.odds)}, {"refusal", nullptr}};
  return fields;
}

// `offset` counts characters, and moves on.
Json completion_odds(const std::vector<Odds>& odds, size_t& offset) {
  Json json = Json::object();
  for (const Odds& one : odds) {
    Json top = Json::object();
    for (const Odds& other : one.top) top.emplace(other.bytes, other.logprob);
    json["tokens"].push_back(one.bytes);
    json["token_logprobs"].push_back(one.logprob);
    json["top_logprobs"].push_back(std::move(top));
    json["text_offset"].push_back(offset);
    offset += std::ranges::count_if(one.bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
  }
  return json;
}

// A text or a list of tokens, or a list of either.
std::vector<Fields> prompts_in(const Fields& prompt) {
  constexpr size_t kMostPrompts = 64;
  if (prompt->is_array() && !prompt->empty() && prompt->front().is_number()) return {prompt};
  if (prompt->empty() || prompt->size() > kMostPrompts) {
    prompt.reject(concat("there must be from 1 to ", kMostPrompts));
    return {};
  }
  return prompt.one_or_many();
}

}  // namespace

Status openai_chat(const Request& request) {
  const Fields& body = request.body;
  Job job = read_openai_job(body);
  for (const Fields& message : body["messages"].list()) job.messages.push_back(read_message(message));
  if (job.messages.empty()) body["messages"].reject("there must be at least one");
  read_openai_format(body["response_format"], body["response_format"]["json_schema"], job);
  read_openai_tools(body, job);
  body["echo"].refuse("it is for /v1/completions");
  read_logprobs(body["logprobs"].flag(), body["top_logprobs"], job);
  Choices choices(request, "chatcmpl-", "chat.completion", "chat.completion.chunk");
  LINNET_TRY(choices.add(std::move(job), [&](const Output& output, bool is_first) {
    return message_fields(output, is_first, choices.streams());
  }));
  return choices.finish();
}

Status openai_completions(const Request& request) {
  constexpr int32_t kUsualTokens = 16;  // OpenAI's default.
  const Fields& body = request.body;
  Job job = read_openai_job(body);
  if (!job.parameters.sampling.max_tokens) job.parameters.sampling.max_tokens = kUsualTokens;
  read_openai_format(body["response_format"], body["response_format"]["json_schema"], job);
  read_logprobs(static_cast<bool>(body["logprobs"]), body["logprobs"], job);
  body["tools"].refuse("use /v1/chat/completions");
  const bool echoes = body["echo"].flag();
  if (echoes && body["logprobs"]) body["echo"].reject("a prompt's log-probabilities are not supported");
  std::vector<std::pair<std::string, Tokens>> prompts;
  for (const Fields& prompt : prompts_in(body["prompt"])) {
    auto& [text, tokens] = prompts.emplace_back();
    if (!prompt->is_array()) {
      text = prompt.text();
      continue;
    }
    if (echoes) body["echo"].reject("it needs the prompt as text");
    for (const Json& token : prompt.json()) {
      const Result<linnet_token> id = json_as<linnet_token>(token);
      if (id.ok()) tokens.push_back(*id);
      if (!id.ok()) prompt.reject(id.error().message);
    }
  }
  Choices choices(request, "cmpl-", "text_completion", "text_completion");
  LINNET_TRY(body.status());
  for (auto& prompt : prompts) {
    std::tie(job.raw_text, job.raw_tokens) = std::move(prompt);
    size_t offset = 0;
    LINNET_TRY(choices.add(job, [&](const Output& output, bool is_first) {
      if (is_first) offset = 0;
      Json fields = {{"text", echoes && is_first ? job.raw_text + output.text : output.text}};
      if (!output.odds.empty()) fields["logprobs"] = completion_odds(output.odds, offset);
      return fields;
    }));
  }
  return choices.finish();
}

}  // namespace linnet::server
