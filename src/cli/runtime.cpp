#include "cli/runtime.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/models.h"
#include "platform/memory.h"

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

// The program with its libraries. What is measured varies from run to run, so it counts only past the usual
// figure, and `fit` and `run` make the same choices.
uint64_t own_memory(std::string_view text) {
  constexpr uint64_t kUsual = uint64_t{14} << 20, kCodeYetToRun = uint64_t{2} << 20;
  constexpr uint64_t kPerTextByte = 18, kPerWordByte = 24;  // Merging a word's letters takes more.
  size_t longest_word = 0;
  for (size_t i = 0, word = 0; i < text.size(); ++i) {
    word = i > 0 && (text[i] == ' ') == (text[i - 1] == ' ') ? word + 1 : 1;
    longest_word = std::max(longest_word, word);
  }
  return std::max(kUsual, peak_resident_bytes() + kCodeYetToRun + text.size() * kPerTextByte +
                              longest_word * kPerWordByte);
}

double per_second(uint32_t tokens, double seconds) {
  return seconds > 0 ? tokens / seconds : 0;
}

}  // namespace

Result<EngineHandle> create_engine(const RuntimeOptions& options, bool verbose, std::string_view text) {
  if (options.memory == 0u) return fail(ErrorCode::kInvalidArgument, "--memory cannot be 0");
  const linnet_engine_options settings = {.size = sizeof settings,
                                          .threads = options.threads,
                                          .kernels = name_or_default(options.kernels),
                                          .log = verbose ? log_everything : log_warnings,
                                          .stream_weights = options.stream_weights,
                                          .memory = options.memory.value_or(0),
                                          .host_memory = own_memory(text)};
  linnet_engine* engine = nullptr;
  LINNET_TRY(call(linnet_engine_create, &settings, &engine));
  return EngineHandle(engine);
}

linnet_session_options session_settings(const RuntimeOptions& options) {
  return {.size = sizeof(linnet_session_options),
          .context = options.context,
          .batch = options.batch,
          .float_activations = options.float_activations,
          .whole_head = options.whole_head,
          .overflow = options.rolls ? LINNET_OVERFLOW_ROLL : LINNET_OVERFLOW_ERROR,
          .cache = name_or_default(options.cache),
          .speculation = options.speculation,
          .draft_depth = options.draft_depth,
          .draft = options.draft_model};
}

Result<linnet_memory_use> fit_model(linnet_engine* engine, const Path& path, const RuntimeOptions& options) {
  const linnet_session_options settings = session_settings(options);
  linnet_memory_use use = {.size = sizeof use};
  LINNET_TRY(call(linnet_fit, engine, path.c_str(), &settings, &use));
  return use;
}

Result<SessionHandle> create_session(linnet_model* model, const RuntimeOptions& options) {
  LINNET_ASSIGN(const AdapterHandle adapter, open_adapter(model, options.lora));
  linnet_session_options settings = session_settings(options);
  settings.adapter = adapter.get();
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

double tokens_per_pass(const linnet_generate_result& result) {
  return result.decode_passes > 0 ? static_cast<double>(result.decode_steps) / result.decode_passes : 1;
}

}  // namespace linnet::cli
