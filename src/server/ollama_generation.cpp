#include "server/times.h"
#include "server/wire.h"

namespace linnet::server {
namespace {

// The `context` of /api/generate is opaque to clients. Ours is each turn's mark and then its bytes, so that
// it goes through the template again and cannot bring in a control token.
constexpr int32_t kFirstRoleMark = 1'000'000;
constexpr std::array kMarkedRoles = {"system", "user", "assistant"};

Json context_of(const std::vector<Message>& messages) {
  std::vector<int32_t> numbers;
  for (const Message& message : messages) {
    numbers.push_back(kFirstRoleMark + static_cast<int32_t>(std::ranges::find(kMarkedRoles, message.role) -
                                                            kMarkedRoles.begin()));
    for (const char byte : message.content) numbers.push_back(static_cast<uint8_t>(byte));
  }
  return numbers;
}

std::vector<Message> read_context(const Fields& context) {
  std::vector<Message> messages;
  for (const Json& number : context.json()) {
    const int64_t value = number.is_number_integer() ? number.get<int64_t>() : -1;
    if (value >= kFirstRoleMark && value < kFirstRoleMark + std::ssize(kMarkedRoles)) {
      messages.push_back({kMarkedRoles[value - kFirstRoleMark]});
    } else if (value >= 0 && value <= UINT8_MAX && !messages.empty()) {
      messages.back().content += static_cast<char>(value);
    } else {
      context.reject("it did not come from this server");
    }
  }
  return messages;
}

// Ollama's clients write null for what a schema lacks, and a union of types as "integer, string".
void mend_schema(Json& schema) {
  if (!schema.is_object()) return;
  for (const char* key :
       {"type", "properties", "required", "items", "$defs", "enum", "description", "anyOf"}) {
    if (schema.contains(key) && (schema[key].is_null() || schema[key] == "")) schema.erase(key);
  }
  if (schema.contains("properties")) std::ranges::for_each(schema["properties"], mend_schema);
  const Json* type = find_member(schema, "type");
  std::string names = type && type->is_string() ? type->get<std::string>() : "";
  constexpr size_t kAllTypesBytes = 64;
  if (names.find(", ") == names.npos || names.size() > kAllTypesBytes) return;
  Json& list = schema["type"] = Json::array();
  for (size_t end = 0; (end = names.find(", ")) != names.npos; names.erase(0, end + 2))
    list.push_back(names.substr(0, end));
  list.push_back(names);
}

std::string read_ollama_tools(const Fields& given) {
  if (given.list().empty()) return "";
  Json tools = given.json();
  for (Json& tool : tools) {
    const Json* function = find_member(tool, "function");
    if (function && find_member(*function, "parameters")) mend_schema(tool["function"]["parameters"]);
  }
  return dump_json(tools);
}

Job read_ollama_job(const Fields& body) {
  Job job = {.model = body["model"].required_text(), .keep_alive = read_keep_alive(body["keep_alive"])};
  job.rolls = body["truncate"].flag(true) && body["shift"].flag(true);
  if (const Fields options = body["options"]) {
    const Result<Parameters> parameters = Parameters::read(options.json());
    if (parameters.ok()) job.parameters = *parameters;
    if (!parameters.ok()) options.reject(parameters.error().message);
  }
  if (const Fields format = body["format"]; format->is_object()) {
    job.form = {LINNET_GRAMMAR_JSON_SCHEMA, dump_json(format.json())};
  } else if (format.one_of({"json", ""}) == 0u) {
    job.form = {LINNET_GRAMMAR_JSON_OBJECT};
  }
  read_thinking(body["think"], job);
  read_logprobs(body["logprobs"].flag(), body["top_logprobs"], job);
  body["images"].refuse(kTextOnly);
  body["tool_choice"].refuse("Ollama's API has none; use /v1/chat/completions");
  body["_debug_render_only"].refuse("use `linnet tokenize`");
  return job;
}

Json chat_fields(const Output& output) {
  Json message = {{"role", "assistant"}, {"content", output.text}};
  if (!output.reasoning.empty()) message["thinking"] = output.reasoning;
  size_t index = output.first_call;
  for (const Call& call : output.calls) {
    const Json function = {
        {"index", index++}, {"name", call.name}, {"arguments", json_of(call)["arguments"]}};
    message["tool_calls"].push_back({{"id", call.id}, {"function", function}});
  }
  return {{"message", std::move(message)}};
}

Json generate_fields(const Output& output) {
  Json fields = {{"response", output.text}};
  if (!output.reasoning.empty()) fields["thinking"] = output.reasoning;
  return fields;
}

Status answer_as_ollama(const Request& request, const Job& job, Json (*fields_of)(const Output&),
                        bool returns_context) {
  const bool streams = request.body["stream"].flag(true);
  LINNET_TRY(request.body.status());
  const auto line = [&](const Output& output, bool is_last) {
    Json json = {{"model", job.model}, {"created_at", timestamp()}};
    json.update(fields_of(output));
    if (!output.odds.empty()) json["logprobs"] = json_of_odds(output.odds);
    json["done"] = is_last;
    return json;
  };
  if (job.messages.empty() && job.raw_text.empty()) {
    const bool unloads = job.keep_alive == 0.0;
    if (unloads) request.service.pool.unload(job.model);
    LINNET_TRY(require_installed(request.service.home, job.model));
    if (!unloads) LINNET_TRY(preload(request, job));
    Json only = line({}, true);
    only["done_reason"] = unloads ? "unload" : "load";
    return request.reply(only);
  }
  const OnPiece on_piece = [&](const Output& piece) { return request.emit(line(piece, false)); };
  LINNET_ASSIGN(const Answer answer, generate(request, job, streams ? on_piece : OnPiece()));
  const linnet_generate_result& result = answer.result;
  Json last = line(streams ? Output() : answer.output, true);
  last.update({{"done_reason", result.finish_reason == LINNET_FINISH_LENGTH ? "length" : "stop"},
               {"total_duration", nanoseconds(request.clock.seconds())},
               {"load_duration", nanoseconds(answer.load_seconds)},
               {"prompt_eval_count", result.prompt_tokens},
               {"prompt_eval_duration", nanoseconds(result.prefill_seconds)},
               {"eval_count", result.generated_tokens},
               {"eval_duration", nanoseconds(result.decode_seconds)},
               {"linnet", linnet_report(answer)}});
  if (returns_context) {
    std::vector<Message> turns = job.messages;
    turns.push_back({"assistant", answer.output.text});
    last["context"] = context_of(turns);
  }
  if (!streams) return request.reply(last);
  request.emit(last);
  return {};
}

}  // namespace

Status ollama_chat(const Request& request) {
  const Fields& body = request.body;
  Job job = read_ollama_job(body);
  for (const Fields& message : body["messages"].list()) job.messages.push_back(read_message(message));
  job.tools = read_ollama_tools(body["tools"]);
  if (!job.messages.empty() && job.messages.back().role == "assistant" && job.messages.back().calls.empty()) {
    job.continues_last_message = !job.messages.back().content.empty();
    if (!job.continues_last_message) job.messages.pop_back();
    if (job.continues_last_message)
      job.rolls = false;  // It goes as plain tokens, in which no turn can be found.
    if (job.continues_last_message && (job.form || !job.tools.empty() || job.think == LINNET_THINK_ON))
      body["messages"].reject(
          "the last is the assistant's, and cannot be continued with a format, tools or thinking");
  }
  return answer_as_ollama(request, job, chat_fields, false);
}

Status ollama_generate(const Request& request) {
  const Fields& body = request.body;
  Job job = read_ollama_job(body);
  body["suffix"].refuse("filling in the middle is not supported");
  body["template"].refuse("Ollama's templates are not supported; send the whole prompt, with raw");
  body["tools"].refuse("use /api/chat");
  const std::string prompt = body["prompt"].text(), system = body["system"].text();
  if (body["raw"].flag()) {
    for (const char* key : {"system", "context", "think"})
      body[key].refuse("a raw prompt has no place for it");
    job.raw_text = prompt;
  } else if (!prompt.empty()) {
    job.messages = read_context(body["context"]);
    if (!system.empty()) {
      std::erase_if(job.messages, [](const Message& one) { return one.role == "system"; });
      job.messages.insert(job.messages.begin(), Message{"system", system});
    }
    job.messages.push_back({"user", prompt});
  }
  return answer_as_ollama(request, job, generate_fields, !job.messages.empty());
}

}  // namespace linnet::server
