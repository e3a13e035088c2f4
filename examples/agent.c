/* An agent loop: the model calls tools until it can answer. agent_example MODEL.linnet "QUESTION" */
#include <linnet/linnet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMaxRounds = 4, kMaxCalls = 4, kMaxTokens = 256 };

static const char kTools[] =
    "[{\"name\": \"multiply\", \"description\": \"Multiply two numbers.\","
    "  \"parameters\": {\"type\": \"object\", \"required\": [\"a\", \"b\"],"
    "                   \"properties\": {\"a\": {\"type\": \"number\"}, \"b\": {\"type\": \"number\"}}}},"
    " {\"name\": \"battery_level\", \"description\": \"How full the battery is, in percent.\"}]";

typedef struct buffer {
  char data[4096];
  size_t length;
} buffer;

/* One answer and its calls' results. A chunk lasts only for its callback, so its texts are copied. */
typedef struct exchange {
  buffer text, ids[kMaxCalls], names[kMaxCalls], arguments[kMaxCalls], results[kMaxCalls];
  linnet_tool_call calls[kMaxCalls];
  size_t call_count;
} exchange;

static linnet_text text_of(const char* string) {
  return (linnet_text){string, strlen(string)};
}

static bool append(buffer* to, linnet_text text) {
  if (text.length >= sizeof to->data - to->length) return false;
  memcpy(to->data + to->length, text.data, text.length);
  to->length += text.length;
  return true;
}

static bool take_chunk(void* user, const linnet_chunk* chunk) {
  exchange* now = user;
  fwrite(chunk->text.data, 1, chunk->text.length, stdout);
  fflush(stdout);
  if (!chunk->tool_call) return append(&now->text, chunk->text); /* False cancels. */
  const size_t i = chunk->tool_call_index;
  if (i == kMaxCalls || !append(&now->ids[i], chunk->tool_call->id) ||
      !append(&now->names[i], chunk->tool_call->name) ||
      !append(&now->arguments[i], chunk->tool_call->arguments))
    return false;
  now->calls[now->call_count++] = (linnet_tool_call){text_of(now->ids[i].data), text_of(now->names[i].data),
                                                     text_of(now->arguments[i].data)};
  return true;
}

/* The name is one of kTools, and the arguments meet its schema. A real app would use a JSON library. */
static void run_tool(const char* name, const char* arguments, buffer* result) {
  double value = 73;
  if (strcmp(name, "multiply") == 0)
    value = strtod(strchr(arguments, ':') + 1, NULL) * strtod(strrchr(arguments, ':') + 1, NULL);
  snprintf(result->data, sizeof result->data, "%.15g", value);
  printf("[%s %s gives %s]\n", name, arguments, result->data);
}

static linnet_status converse(const linnet_model* model, linnet_session* session, const char* question,
                              linnet_error* error) {
  static exchange rounds[kMaxRounds];
  linnet_message messages[1 + kMaxRounds * (1 + kMaxCalls)] = {
      {.role = {"user", 4}, .content = text_of(question)}};
  linnet_chat chat = {
      .size = sizeof chat, .messages = messages, .message_count = 1, .tools = text_of(kTools)};
  linnet_generate_options options = {.size = sizeof options};
  linnet_generate_defaults(model, &options);
  options.temperature = 0;
  options.max_tokens = kMaxTokens;
  options.on_chunk = take_chunk;

  for (exchange* now = rounds;; ++now) {
    /* The last round must be an answer. The session evaluates only what is new in each. */
    if (now == rounds + kMaxRounds - 1) chat.tool_choice = LINNET_TOOLS_NONE;
    options.user = now;
    linnet_generate_result result = {.size = sizeof result};
    const linnet_status status = linnet_session_chat(session, &chat, &options, &result, error);
    /* A call that was closed early is valid, but may not be what the model meant. */
    if (status || result.finish_reason != LINNET_FINISH_TOOL_CALLS || result.steered) return status;

    messages[chat.message_count++] = (linnet_message){.role = text_of("assistant"),
                                                      .content = text_of(now->text.data),
                                                      .tool_calls = now->calls,
                                                      .tool_call_count = now->call_count};
    for (size_t i = 0; i < now->call_count; ++i) {
      run_tool(now->names[i].data, now->arguments[i].data, &now->results[i]);
      messages[chat.message_count++] = (linnet_message){.role = text_of("tool"),
                                                        .content = text_of(now->results[i].data),
                                                        .tool_call_id = now->calls[i].id};
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL.linnet QUESTION\n", argv[0]);
    return 2;
  }
  linnet_engine* engine = NULL;
  linnet_model* model = NULL;
  linnet_session* session = NULL;
  linnet_error error;
  const linnet_model_options trust = {.size = sizeof trust, .trust_any_signer = true};

  linnet_status status = linnet_engine_create(NULL, &engine, &error);
  if (!status) status = linnet_model_open(engine, argv[1], &trust, &model, &error);
  if (!status) status = linnet_session_create(model, NULL, &session, &error);
  if (!status) status = converse(model, session, argv[2], &error);
  fprintf(status ? stderr : stdout, "%s\n", status ? error.message : "");
  linnet_session_close(session);
  linnet_model_close(model);
  linnet_engine_close(engine);
  return status != LINNET_OK;
}
