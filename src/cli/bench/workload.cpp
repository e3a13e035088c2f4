#include "cli/bench/workload.h"

#include "cli/interrupt.h"

namespace linnet::cli {

Result<RuntimeOptions> Workload::runtime_for(const BenchOptions& options, linnet_engine* engine,
                                             const Path& model, uint32_t least_context) {
  RuntimeOptions runtime = options.runtime;
  const Result<linnet_memory_use> usual = fit_model(engine, model, runtime);
  if (runtime.context > 0 && runtime.context < least_context)
    return fail(ErrorCode::kInvalidArgument, "this benchmark needs a --context of ", least_context,
                " or more");
  if (runtime.context > 0) LINNET_TRY(usual);
  const bool is_budgeted = runtime.context == 0 && (runtime.memory || runtime.cache == "auto");
  if (is_budgeted || !usual.ok() || usual->context < least_context) runtime.context = least_context;
  LINNET_TRY(fit_model(engine, model, runtime));
  return runtime;
}

Workload::Workload(const linnet_model* model, linnet_session* session, size_t depth)
    : model_(model), session_(session), cached_(with_fresh_tokens({}, depth)) {}

Tokens Workload::with_fresh_tokens(Tokens tokens, size_t count) {
  const size_t vocabulary = linnet_model_vocabulary_size(model_);
  for (size_t i = 0; i < count; ++i) tokens.push_back(random_() % vocabulary);
  return tokens;
}

Result<linnet_generate_result> Workload::answer(size_t new_prompt_tokens, uint32_t tokens,
                                                const std::function<void()>& on_token) {
  const Tokens prompt = with_fresh_tokens(cached_, std::max<size_t>(new_prompt_tokens, cached_.empty()));
  linnet_generate_options greedy = {.size = sizeof greedy,
                                    .max_tokens = static_cast<int32_t>(tokens),
                                    .top_p = 1,
                                    .repeat_penalty = 1,
                                    .ignore_end_tokens = true,
                                    .user = const_cast<std::function<void()>*>(&on_token)};
  if (on_token) {
    greedy.on_chunk = [](void* user, const linnet_chunk*) {
      (*static_cast<const std::function<void()>*>(user))();
      return true;
    };
  }
  linnet_generate_result result = {.size = sizeof result};
  LINNET_TRY(call(linnet_session_generate, session_, prompt.data(), prompt.size(), &greedy, &result));
  if (interrupted()) return fail(ErrorCode::kCancelled, "interrupted");
  return result;
}

}  // namespace linnet::cli
