#pragma once

#include <functional>
#include <random>

#include "cli/runtime.h"

namespace linnet::cli {

// Prompts of random tokens after `depth` that stay cached, and their greedy answers. It borrows its handles.
class Workload {
 public:
  // The options' runtime, with a context that has room. That is the usual one if it can be, so that a profile
  // applies.
  static Result<RuntimeOptions> runtime_for(const BenchOptions& options, linnet_engine* engine,
                                            const Path& model, uint32_t least_context);
  Workload(const linnet_model* model, linnet_session* session, size_t depth);

  // Ctrl-C gives kCancelled. `on_token` may be empty.
  Result<linnet_generate_result> answer(size_t new_prompt_tokens, uint32_t tokens,
                                        const std::function<void()>& on_token = {});

 private:
  Tokens with_fresh_tokens(Tokens tokens, size_t count);

  const linnet_model* model_;
  linnet_session* session_;
  std::mt19937 random_;  // Its default seed gives every benchmark the same tokens.
  Tokens cached_;
};

}  // namespace linnet::cli
