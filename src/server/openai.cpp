#include "server/openai.h"

#include <charconv>
#include <cmath>

#include "server/times.h"

namespace linnet::server {
namespace {

constexpr uint32_t kMostChoices = 8;

// OpenAI's, llama.cpp's and vLLM's.
// clang-format off
constexpr std::array kUnsupportedFields = {
    "audio", "functions", "function_call", "web_search_options", "suffix", "previous_response_id",
    "conversation", "background", "json_schema", "guided_json", "guided_regex", "guided_choice",
    "guided_grammar", "structured_outputs", "chat_template", "continue_final_message", "ignore_eos",
    "min_tokens", "stop_token_ids", "bad_words", "use_beam_search", "dry_multiplier",
    "xtc_probability", "dynatemp_range", "lora", "top_n_sigma", "samplers", "allowed_token_ids",
    "truncate_prompt_tokens", "include_stop_str_in_output", "format", "documents",
};
// clang-format on

void read_logit_bias(const Fields& biases, Sampling& sampling) {
  constexpr float kBan = -100;
  for (const auto& item : biases->items()) {
    const std::string& key = item.key();
    linnet_token token = 0;
    const auto [end, problem] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (problem != std::errc() || end != key.data() + key.size()) biases.reject("its keys must be token ids");
    const Result<float> bias = json_as<float>(item.value());
    if (!bias.ok()) return biases.reject(bias.error().message);
    sampling.logit_bias.push_back({token, *bias <= kBan ? -INFINITY : *bias});
  }
}

// Most have the same names in both APIs.
Parameters read_openai_sampling(const Fields& body) {
  Json named = body["options"]->is_object() ? body["options"].json() : Json::object();
  if (body->is_object()) {
    for (const auto& [name, value] : body->items()) {
      if (Parameters::is_known(name) && !value.is_null()) named[name] = value;
    }
  }
  if (const Fields penalty = body["repetition_penalty"]) named["repeat_penalty"] = penalty.json();
  Result<Parameters> parameters = Parameters::read(named);
  if (parameters.ok()) return *std::move(parameters);
  body.reject(parameters.error().message);
  return {};
}

}  // namespace

Job read_openai_job(const Fields& body) {
  Job job = {.model = body["model"].required_text(),
             .keep_alive = read_keep_alive(body["keep_alive"]),
             .parameters = read_openai_sampling(body)};
  Sampling& sampling = job.parameters.sampling;
  for (const char* key : {"n_predict", "max_tokens", "max_completion_tokens", "max_output_tokens"}) {
    if (body[key]) sampling.max_tokens = body[key].as<int32_t>();
  }
  read_logit_bias(body["logit_bias"], sampling);
  for (const Fields& effort : {body["think"], body["reasoning_effort"], body["reasoning"]["effort"]})
    read_thinking(effort, job);
  if (const Fields variables = body["chat_template_kwargs"])
    job.template_variables = dump_json(variables.json());
  if (std::string grammar = body["grammar"].text(); !grammar.empty())
    job.form = {LINNET_GRAMMAR_GBNF, std::move(grammar)};
  for (const char* key : kUnsupportedFields) body[key].refuse("it is not supported");
  for (const Fields& modality : body["modalities"].list()) modality.one_of({"text"});
  body["verbosity"].one_of({"medium"});
  if (!body["add_generation_prompt"].flag(true)) body["add_generation_prompt"].reject("it is always added");
  return job;
}

void read_openai_format(const Fields& format, const Fields& schema_holder, Job& job) {
  if (!format) return;
  format["type"].required_text();
  const size_t type = format["type"].one_of({"text", "json_object", "json_schema"}).value_or(0);
  if (type == 0) return;
  if (job.form) format.reject("there is a grammar already");
  const Fields schema = schema_holder["schema"] ? schema_holder["schema"] : format["schema"];
  if (type == 2 && !schema) schema_holder["schema"].reject("it is required");
  job.form = schema ? Job::Form{LINNET_GRAMMAR_JSON_SCHEMA, dump_json(schema.json())}
                    : Job::Form{LINNET_GRAMMAR_JSON_OBJECT};
}

void read_openai_tools(const Fields& body, Job& job) {
  Json tools = Json::array();
  for (const Fields& tool : body["tools"].list()) {
    tool["type"].one_of({"function"});
    const Fields given = tool["function"] ? tool["function"] : tool;
    Json function = {{"name", given["name"].required_text()}};
    for (const char* key : {"description", "parameters"}) {
      if (given[key]) function[key] = given[key].json();
    }
    tools.push_back({{"type", "function"}, {"function", std::move(function)}});
  }
  if (!tools.empty()) job.tools = dump_json(tools);
  job.one_tool_call = !body["parallel_tool_calls"].flag(true);
  if (const Fields choice = body["tool_choice"]; choice->is_object()) {
    choice["type"].one_of({"function"});
    job.tool_choice = LINNET_TOOLS_NAMED;
    job.tool_name = (choice["function"] ? choice["function"] : choice)["name"].required_text();
  } else {
    job.tool_choice = choice.one_of({"auto", "none", "required"}).value_or(0);  // As the C API numbers them.
  }
}

Choices::Choices(const Request& request, std::string_view id_prefix, std::string_view whole_kind,
                 std::string_view chunk_kind)
    : request_(request),
      streams_(request.body["stream"].flag()),
      reports_usage_(request.body["stream_options"]["include_usage"].flag()),
      each_(request.body["n"].as<uint32_t>().value_or(1)),
      head_({{"id", random_id(id_prefix)},
             {"object", streams_ ? chunk_kind : whole_kind},
             {"created", whole_unix_seconds()},
             {"model", request.body["model"].text()},
             {"system_fingerprint", concat("linnet-", linnet_version())}}) {
  if (each_ == 0 || each_ > kMostChoices)
    request.body["n"].reject(concat("it must be from 1 to ", kMostChoices));
  if (request.body["best_of"].as<uint32_t>().value_or(0) > each_)
    request.body["best_of"].reject("it is not supported");
}

Json Choices::envelope(Json choices) const {
  Json json = head_;
  json["choices"] = std::move(choices);
  return json;
}

Json Choices::usage() const {
  return {{"prompt_tokens", prompt_tokens_},
          {"completion_tokens", generated_tokens_},
          {"total_tokens", prompt_tokens_ + generated_tokens_},
          {"prompt_tokens_details", {{"cached_tokens", cached_tokens_}}},
          {"completion_tokens_details", {{"reasoning_tokens", reasoning_tokens_}}}};
}

Status Choices::add(Job job, const Wording& wording) {
  LINNET_TRY(request_.body.status());
  for (uint32_t number = 0; number < each_; ++number, ++count_) {
    bool is_first = true;
    const auto choice = [&](const Output& output, const Json& finish_reason) {
      Json json = {{"index", count_}, {"logprobs", nullptr}, {"finish_reason", finish_reason}};
      json.update(wording(output, std::exchange(is_first, false)));
      return json;
    };
    const auto open = [&] {
      return !is_first || request_.emit(envelope(Json::array({choice({}, nullptr)})));
    };
    const OnPiece on_piece = [&](const Output& piece) {
      return open() && request_.emit(envelope(Json::array({choice(piece, nullptr)})));
    };
    LINNET_ASSIGN(const Answer answer, generate(request_, job, streams_ ? on_piece : OnPiece()));
    const linnet_generate_result& result = answer.result;
    if (number == 0) prompt_tokens_ += result.prompt_tokens, cached_tokens_ += result.cached_tokens;
    generated_tokens_ += result.generated_tokens, reasoning_tokens_ += result.reasoning_tokens;
    report_ = linnet_report(answer);
    if (streams_) {
      open();
      Json last = envelope(Json::array({choice({}, name_of(result.finish_reason))}));
      last["linnet"] = report_;
      request_.emit(last);
    } else {
      choices_.push_back(choice(answer.output, name_of(result.finish_reason)));
    }
    ++job.choice;
  }
  return {};
}

Status Choices::finish() {
  Json last = envelope(std::move(choices_));
  last["usage"] = usage();
  if (!streams_) {
    last["linnet"] = report_;
    return request_.reply(last);
  }
  if (reports_usage_) request_.emit(last);
  request_.exchange.stream(kEventType, "data: [DONE]\n\n");
  return {};
}

}  // namespace linnet::server
