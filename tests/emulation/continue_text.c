/* Prints the chosen tier, a bar, and the greedy continuation of a text: continue_text MODEL TEXT TOKENS */
#include <linnet/linnet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kContext = 256 };

static bool print_chunk(void* user, const linnet_chunk* chunk) {
  return fwrite(chunk->text.data, 1, chunk->text.length, user) == chunk->text.length;
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s MODEL.linnet TEXT TOKENS\n", argv[0]);
    return 2;
  }
  linnet_engine* engine = NULL;
  linnet_model* model = NULL;
  linnet_session* session = NULL;
  linnet_error error;
  const linnet_model_options trust = {.size = sizeof trust, .trust_any_signer = true};
  const linnet_session_options small = {.size = sizeof small, .context = kContext};
  const linnet_text text = {argv[2], strlen(argv[2])};
  linnet_token prompt[kContext];
  size_t count = 0;

  linnet_status status = linnet_engine_create(NULL, &engine, &error);
  if (!status) status = linnet_model_open(engine, argv[1], &trust, &model, &error);
  if (!status) status = linnet_session_create(model, &small, &session, &error);
  if (!status) status = linnet_tokenize(model, text, LINNET_ADD_SPECIAL, prompt, kContext, &count, &error);
  if (!status) {
    linnet_generate_options options = {.size = sizeof options};
    linnet_generate_defaults(model, &options);
    options.temperature = 0;
    options.max_tokens = atoi(argv[3]);
    options.on_chunk = print_chunk;
    options.user = stdout;
    printf("%s|", linnet_engine_kernels(engine));
    status =
        linnet_session_generate(session, prompt, count < kContext ? count : kContext, &options, NULL, &error);
  }
  fprintf(status ? stderr : stdout, "%s\n", status ? error.message : "");
  linnet_session_close(session);
  linnet_model_close(model);
  linnet_engine_close(engine);
  return status != LINNET_OK;
}
