#include "cli/eval/task_solver.h"

#include <algorithm>

#include "cli/eval/answer_match.h"
#include "cli/eval/scoring.h"
#include "cli/interrupt.h"

namespace linnet::cli {
namespace {

Result<Question> chat_question(const linnet_model* model, const Task& task) {
  const MessageViews messages(task.messages);
  const linnet_chat chat = messages.chat();
  Question question;
  for (size_t count = 1; count != question.prompt.size();) {
    question.prompt.resize(count);
    LINNET_TRY(
        call(linnet_tokenize_chat, model, &chat, question.prompt.data(), question.prompt.size(), &count));
  }
  for (const std::string& choice : task.choices) {
    LINNET_ASSIGN(Tokens tokens, tokenize(model, choice, 0));
    tokens.insert(tokens.begin(), question.prompt.begin(), question.prompt.end());
    question.choices.push_back({std::move(tokens), question.prompt.size()});
  }
  return question;
}

std::string raw_prompt(const std::vector<Message>& messages) {
  if (messages.size() == 1) return messages[0].content;
  std::string transcript;
  for (const Message& message : messages) transcript += concat(message.role, ": ", message.content, "\n\n");
  return transcript + "assistant:";
}

Result<Question> raw_question(const linnet_model* model, const Task& task) {
  constexpr uint32_t kFlags = LINNET_ADD_SPECIAL | LINNET_PARSE_SPECIAL;
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\n' || letter == '\t'; };
  const std::string prompt = raw_prompt(task.messages);
  Question question;
  LINNET_ASSIGN(question.prompt, tokenize(model, prompt, kFlags));
  for (const std::string& choice : task.choices) {
    // Tokenised as one text, because the space between them belongs to the choice's first token.
    const bool spaced = prompt.empty() || is_space(prompt.back()) || is_space(choice.front());
    LINNET_ASSIGN(Tokens tokens, tokenize(model, concat(prompt, spaced ? "" : " ", choice), kFlags));
    const size_t shared = std::ranges::mismatch(tokens, question.prompt).in1 - tokens.begin();
    question.choices.push_back({std::move(tokens), std::max<size_t>(shared, 1)});
  }
  return question;
}

Result<double> mean_logprob(linnet_session* session, const Question::Choice& choice, size_t vocabulary) {
  std::vector<float> logits;
  double loss = 0;
  for (size_t first = choice.start; first < choice.tokens.size(); first += kSliceRows) {
    const size_t rows = std::min(kSliceRows, choice.tokens.size() - first);
    logits.resize(rows * vocabulary);
    LINNET_TRY(
        call(linnet_session_logits, session, choice.tokens.data(), first + rows - 1, rows, logits.data()));
    for (size_t row = 0; row < rows; ++row)
      loss += score_position({&logits[row * vocabulary], vocabulary}, {}, choice.tokens[first + row]).loss;
  }
  return -loss / static_cast<double>(choice.tokens.size() - choice.start);
}

Result<Attempt> choose(linnet_session* session, const Task& task, const Question& question,
                       size_t vocabulary) {
  Attempt attempt;
  for (const Question::Choice& choice : question.choices) {
    LINNET_ASSIGN(attempt.logprobs.emplace_back(), mean_logprob(session, choice, vocabulary));
  }
  attempt.reply = task.choices[std::ranges::max_element(attempt.logprobs) - attempt.logprobs.begin()];
  attempt.correct = attempt.reply == task.answers[0];
  return attempt;
}

Result<Attempt> write_reply(linnet_session* session, const Task& task, const Tokens& prompt,
                            uint32_t max_tokens) {
  Attempt attempt;
  // Not the model's defaults, whose penalties would change which token is likeliest.
  const linnet_generate_options greedy = {.size = sizeof greedy,
                                          .max_tokens = static_cast<int32_t>(max_tokens),
                                          .top_p = 1,
                                          .repeat_penalty = 1,
                                          .on_chunk =
                                              [](void* reply, const linnet_chunk* chunk) {
                                                *static_cast<std::string*>(reply) += as_view(chunk->text);
                                                return true;
                                              },
                                          .user = &attempt.reply};
  linnet_generate_result result = {.size = sizeof result};
  LINNET_TRY(call(linnet_session_generate, session, prompt.data(), prompt.size(), &greedy, &result));
  if (result.finish_reason == LINNET_FINISH_CANCELLED) return fail(ErrorCode::kCancelled, "interrupted");
  attempt.cut_short = result.finish_reason == LINNET_FINISH_LENGTH;
  attempt.correct = std::ranges::any_of(
      task.answers, [&](const std::string& answer) { return contains_answer(attempt.reply, answer); });
  return attempt;
}

}  // namespace

size_t Question::length() const {
  size_t longest = prompt.size() + 1;
  for (const Choice& choice : choices) longest = std::max(longest, choice.tokens.size());
  return longest;
}

Result<Question> tokenize_task(const linnet_model* model, const Task& task, bool raw) {
  LINNET_ASSIGN(Question question, raw ? raw_question(model, task) : chat_question(model, task));
  if (question.prompt.empty()) return fail(ErrorCode::kMalformed, "the prompt has no tokens");
  for (size_t i = 0; i < question.choices.size(); ++i) {
    if (question.choices[i].tokens.size() <= question.choices[i].start)
      return fail(ErrorCode::kMalformed, "the choice \"", task.choices[i], "\" has no tokens of its own");
  }
  return question;
}

Result<Attempt> attempt_task(const linnet_model* model, linnet_session* session, const Task& task,
                             const Question& question, uint32_t max_tokens) {
  const InterruptScope interrupts(session);
  if (task.choices.empty()) return write_reply(session, task, question.prompt, max_tokens);
  return choose(session, task, question, linnet_model_vocabulary_size(model));
}

}  // namespace linnet::cli
