#pragma once

#include "cli/runtime.h"
#include "client/message.h"

namespace linnet::cli {

struct TokenLogprobs {
  float chosen;
  std::vector<linnet_token_value> likeliest;
};

struct Answer {
  std::string text, reasoning;
  std::vector<Call> calls;
  Tokens tokens;
  std::vector<TokenLogprobs> logprobs;  // One for each token, if they were asked for.
  linnet_generate_result result = {.size = sizeof result};
  double first_token_seconds = 0;  // From the request, so rendering and tokenising count.
  bool filled_context = false;

  bool cancelled() const { return result.finish_reason == LINNET_FINISH_CANCELLED; }
};

// Answers as the flags of `run` say. It borrows all that it is given.
class Generator {
 public:
  Generator(const RunOptions& options, const linnet_model* model, linnet_session* session,
            const linnet_grammar* grammar = nullptr, std::string_view tools = {})
      : options_(options), model_(model), session_(session), grammar_(grammar), tools_(tools) {}

  const RunOptions& options() const { return options_; }
  linnet_session* session() const { return session_; }
  uint32_t context() const { return linnet_session_context(session_); }

  // Streams the answer to standard output and the reasoning to standard error, unless --json was given.
  // Ctrl-C ends it early, and is no error. With --raw it continues the last message.
  Result<Answer> answer(const std::vector<Message>& conversation) const;
  // Says what was dropped to fit the context, and whether the answer was closed early.
  void report_cuts(const Answer& answer) const;
  // A few lines of speeds and sizes.
  std::string statistics(const Answer& answer) const;

 private:
  Status generate(const std::vector<Message>& conversation, const linnet_generate_options& settings,
                  linnet_generate_result& result) const;

  const RunOptions& options_;
  const linnet_model* model_;
  linnet_session* session_;
  const linnet_grammar* grammar_;
  std::string_view tools_;
};

}  // namespace linnet::cli
