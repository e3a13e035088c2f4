#include "cli/runtime.h"

#include "cli/console.h"

namespace linnet::cli {
namespace {

const char* name_or_default(const std::string& name) {
  return name.empty() ? nullptr : name.c_str();
}

void log_warnings(void*, linnet_log_level level, linnet_text message) {
  if (level == LINNET_LOG_WARNING) tell("warning: ", as_view(message));
}

void log_everything(void*, linnet_log_level level, linnet_text message) {
  tell(level == LINNET_LOG_WARNING ? "warning: " : "", as_view(message));
}

double per_second(uint32_t tokens, double seconds) {
  return seconds > 0 ? tokens / seconds : 0;
}

}  // namespace

Result<EngineHandle> create_engine(const RuntimeOptions& options, bool verbose) {
  const linnet_engine_options settings = {.size = sizeof settings,
                                          .threads = options.threads,
                                          .kernels = name_or_default(options.kernels),
                                          .log = verbose ? log_everything : log_warnings};
  linnet_engine* engine = nullptr;
  LINNET_TRY(call(linnet_engine_create, &settings, &engine));
  return EngineHandle(engine);
}

Result<SessionHandle> create_session(linnet_model* model, const RuntimeOptions& options) {
  const linnet_session_options settings = {.size = sizeof settings,
                                           .context = options.context,
                                           .batch = options.batch,
                                           .float_activations = options.float_activations,
                                           .whole_head = options.whole_head,
                                           .cache = name_or_default(options.cache)};
  linnet_session* session = nullptr;
  LINNET_TRY(call(linnet_session_create, model, &settings, &session));
  return SessionHandle(session);
}

Result<Tokens> tokenize(const linnet_model* model, std::string_view text, uint32_t flags) {
  Tokens tokens;
  size_t count = text.size() / 2 + 16;  // Enough for most texts, which are then tokenised only once.
  while (count > tokens.size()) {
    tokens.resize(count);
    LINNET_TRY(call(linnet_tokenize, model, as_text(text), flags, tokens.data(), tokens.size(), &count));
  }
  tokens.resize(count);
  return tokens;
}

double prefill_speed(const linnet_generate_result& result) {
  return per_second(result.prompt_tokens - result.cached_tokens, result.prefill_seconds);
}

double decode_speed(const linnet_generate_result& result) {
  return per_second(result.decode_steps, result.decode_seconds);
}

}  // namespace linnet::cli
