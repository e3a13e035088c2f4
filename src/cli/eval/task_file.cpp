#include "cli/eval/task_file.h"

#include <algorithm>
#include <charconv>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/console.h"
#include "cli/eval/answer_match.h"

namespace linnet::cli {
namespace {

using Texts = std::vector<std::string>;

template <typename... Parts>
Error malformed(const Parts&... parts) {
  return fail(ErrorCode::kMalformed, parts...);
}

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

Result<std::string> text_from(const Json& value, std::string_view what) {
  if (value.is_number_float()) {  // Written as a model would: 0.00001, not 1e-05.
    std::array<char, 400> digits;
    return std::string(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(),
                                                    value.get<double>(), std::chars_format::fixed)
                                          .ptr);
  }
  if (value.is_number()) return dump_json(value);
  if (!value.is_string()) return malformed(what, " must be a string or a number, not ", value.type_name());
  if (is_blank(value.get_ref<const std::string&>())) return malformed(what, " is empty");
  return value.get<std::string>();
}

Result<Message> read_message(const Json& record) {
  LINNET_ASSIGN(std::string role, member<std::string>(record, "role"));
  LINNET_ASSIGN(std::string content, member<std::string>(record, "content"));
  return Message{std::move(role), std::move(content)};
}

Result<std::vector<Message>> read_messages(const Json& record) {
  const Json *prompt = find_member(record, "prompt"), *list = find_member(record, "messages");
  if (prompt && list) return malformed(R"(give "prompt" or "messages", not both)");
  if (!prompt && !list) return malformed(R"("prompt" or "messages" is missing)");
  std::vector<Message> messages;
  if (prompt) {
    LINNET_ASSIGN(std::string text, text_from(*prompt, R"("prompt")"));
    messages.push_back({"user", std::move(text)});
    return messages;
  }
  if (!list->is_array() || list->empty()) return malformed(R"("messages" must be a list of at least one)");
  for (const Json& item : *list) {
    LINNET_ASSIGN(Message message, within(concat("message ", messages.size() + 1), read_message(item)));
    messages.push_back(std::move(message));
  }
  if (messages.back().role == "assistant")
    return malformed(R"(the last message is the assistant's; put the reply that you expect in "answer")");
  return messages;
}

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

Result<Task> read_task(std::string_view line) {
  LINNET_ASSIGN(const Json record, parse_json(line));
  if (!record.is_object()) return malformed("each line must be a JSON object, not ", record.type_name());
  Task task;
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
  LINNET_ASSIGN(const std::string saved, read_text_file(path, kMaxTextBytes));
  const std::string text = with_unix_line_ends(saved);
  std::vector<Task> tasks;
  std::string_view rest = text;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (is_blank(line)) continue;
    LINNET_ASSIGN(Task task, within(concat(path.string(), ": line ", number), read_task(line)));
    task.line = number;
    tasks.push_back(std::move(task));
  }
  if (tasks.empty()) return malformed(path.string(), " holds no tasks");
  return tasks;
}

}  // namespace linnet::cli
