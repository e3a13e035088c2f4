/* Streams the answer to one question: chat_example MODEL.linnet "QUESTION" */
#include <linnet/linnet.h>
#include <stdio.h>
#include <string.h>

static bool print_chunk(void* user, const linnet_chunk* chunk) {
  fwrite(chunk->text.data, 1, chunk->text.length, user);
  return fflush(user) == 0; /* False cancels. */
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
  /* An app that downloads its model names its own key in trusted_keys instead. */
  const linnet_model_options trust = {.size = sizeof trust, .trust_any_signer = true};

  linnet_status status = linnet_engine_create(NULL, &engine, &error);
  if (!status) status = linnet_model_open(engine, argv[1], &trust, &model, &error);
  if (!status) status = linnet_session_create(model, NULL, &session, &error);
  if (!status) {
    const linnet_message question = {.role = {"user", 4}, .content = {argv[2], strlen(argv[2])}};
    const linnet_chat chat = {.size = sizeof chat, .messages = &question, .message_count = 1};
    linnet_generate_options options = {.size = sizeof options};
    linnet_generate_defaults(model, &options);
    options.on_chunk = print_chunk;
    options.user = stdout;
    status = linnet_session_chat(session, &chat, &options, NULL, &error);
  }
  fprintf(status ? stderr : stdout, "%s\n", status ? error.message : "");
  linnet_session_close(session);
  linnet_model_close(model);
  linnet_engine_close(engine);
  return status != LINNET_OK;
}
