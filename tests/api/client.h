#pragma once

// The C API with owning handles. A call that fails throws its message, unless it returns a status.

#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "tiny_model.h"

namespace linnet::testing {

using Tokens = std::vector<linnet_token>;
using Messages = std::vector<linnet_message>;

template <typename Handle, void (*kClose)(Handle*)>
using Owned = std::unique_ptr<Handle, std::integral_constant<decltype(kClose), kClose>>;

inline linnet_text text(std::string_view view) {
  return {view.data(), view.size()};
}
inline std::string_view view(linnet_text from) {
  return {from.data, from.length};
}
inline linnet_chat chat_of(const Messages& messages) {
  return {.size = sizeof(linnet_chat), .messages = messages.data(), .message_count = messages.size()};
}

// The tiny model's tokens for a text.
Tokens spell(std::string_view bytes);
Tokens random_tokens(size_t count, unsigned seed = 1);
std::vector<const char*> tier_names();

// Greedy, with no penalties, and past any end token.
linnet_generate_options greedy(int32_t max_tokens);

struct Answer {
  linnet_generate_result result = {.size = sizeof result};
  Tokens tokens;
  std::vector<std::string> chunks;
  std::string text;
};

// An engine, a model and a session. The sizes of the options are filled in.
struct Client {
  using OnChunk = std::function<bool(const linnet_chunk&)>;

  explicit Client(const Path& path = tiny_model(), linnet_session_options session_options = {},
                  linnet_engine_options engine_options = {.threads = 2});

  // On its engine.
  Owned<linnet_model, linnet_model_close> open(const Path& path);
  Owned<linnet_grammar, linnet_grammar_close> regex(std::string_view pattern);
  void new_session(linnet_session_options options = {});
  std::vector<float> logits(const Tokens& tokens, size_t rows = 1);
  Answer generate(const Tokens& prompt, const linnet_generate_options& options, const OnChunk& on_chunk = {});
  Answer chat(const Messages& messages, const linnet_generate_options& options);
  Tokens held();
  Tokens tokenize(std::string_view words, uint32_t flags);
  Tokens tokenize_chat(const Messages& messages);

  void must(linnet_status status) const;
  // For the status of a call that was given `error`.
  ::testing::AssertionResult failed(linnet_status status, linnet_status expected,
                                    std::string_view part) const;

  linnet_error error = {};
  Owned<linnet_engine, linnet_engine_close> engine;
  Owned<linnet_model, linnet_model_close> model;
  Owned<linnet_session, linnet_session_close> session;
};

}  // namespace linnet::testing
