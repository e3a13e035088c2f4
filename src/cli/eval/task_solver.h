#pragma once

#include "cli/eval/task_file.h"

namespace linnet::cli {

// A task as tokens, which the model and the reference share.
struct Question {
  struct Choice {
    Tokens tokens;  // The prompt's, then the choice's.
    size_t start;   // Of the choice's own. At least 1.
  };

  Tokens prompt;
  std::vector<Choice> choices;

  // The least context in which it can be answered.
  size_t length() const;
};

Result<Question> tokenize_task(const linnet_model* model, const Task& task, bool raw);

struct Attempt {
  std::string reply;  // What the model wrote, or the text that it chose.
  bool correct = false, cut_short = false;
  std::vector<double> logprobs;  // The mean over its tokens, for each choice.
};

// `model` is the session's, or another with its vocabulary.
Result<Attempt> attempt_task(const linnet_model* model, linnet_session* session, const Task& task,
                             const Question& question, uint32_t max_tokens);

}  // namespace linnet::cli
