#include "cli/eval/task_file.h"

#include <algorithm>

#include "base/json.h"
#include "cli/eval/answer_match.h"
#include "cli/prompt_file.h"

namespace linnet::cli {
namespace {

using Texts = std::vector<std::string>;

Result<Texts> read_answers(const Json& answer) {
  Texts answers;
  for (const Json& item : answer.is_array() ? answer : Json::array({answer})) {
    LINNET_ASSIGN(std::string text, text_from(item, "an answer"));
    if (comparable_words(text).empty())
      return malformed("the answer ", dump_json(item),
                       R"( is only punctuation, which is ignored; use "choices")");
    answers.push_back(std::move(text));
  }
  if (answers.empty()) return malformed("the list of answers is empty");
  return answers;
}

Result<Texts> read_choices(const Json& list) {
  if (!list.is_array() || list.size() < 2) return malformed(R"("choices" must be a list of at least two)");
  Texts choices;
  for (const Json& item : list) {
    LINNET_ASSIGN(choices.emplace_back(), text_from(item, "a choice"));
  }
  return choices;
}

Result<std::string> right_choice(const Json& answer, const Texts& choices) {
  LINNET_ASSIGN(std::string text, text_from(answer, "with choices, the answer"));
  if (answer.is_number_unsigned() && answer.get<uint64_t>() < choices.size()) {
    const std::string& indexed = choices[answer.get<uint64_t>()];
    if (indexed != text && std::ranges::count(choices, text) > 0) {
      return malformed("the answer ", text,
                       " is ambiguous: it is one choice's index and another's text. Write \"", indexed,
                       "\" or \"", text, '"');
    }
    text = indexed;
  }
  const auto count = std::ranges::count(choices, text);
  if (count == 0) {
    return malformed("the answer ", dump_json(answer), " is neither a choice's text nor an index from 0 to ",
                     choices.size() - 1);
  }
  if (count > 1)
    return malformed("the answer is ambiguous: \"", text, "\" is among the choices ", count, " times");
  return text;
}

Result<Task> read_task(const Json& record, size_t line) {
  Task task = {line};
  LINNET_ASSIGN(task.messages, read_messages(record));
  const Json *answer = find_member(record, "answer"), *expected = find_member(record, "expected");
  if (answer && expected) return malformed(R"(give "answer" or "expected", not both)");
  if (!answer && !expected) return malformed(R"("answer" is missing)");
  if (const Json* choices = find_member(record, "choices")) {
    LINNET_ASSIGN(task.choices, read_choices(*choices));
    LINNET_ASSIGN(task.answers.emplace_back(), right_choice(answer ? *answer : *expected, task.choices));
  } else {
    LINNET_ASSIGN(task.answers, read_answers(answer ? *answer : *expected));
  }
  return task;
}

}  // namespace

Result<std::vector<Task>> read_task_file(const Path& path) {
  std::vector<Task> tasks;
  LINNET_TRY(for_each_record(path, [&](const Json& record, size_t line) -> Status {
    LINNET_ASSIGN(tasks.emplace_back(), read_task(record, line));
    return {};
  }));
  if (tasks.empty()) return malformed(path.string(), " holds no tasks");
  return tasks;
}

}  // namespace linnet::cli
