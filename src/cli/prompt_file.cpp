#include "cli/prompt_file.h"

#include <algorithm>
#include <charconv>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/console.h"

namespace linnet::cli {
namespace {

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

Status for_each_record(const Path& path, const std::function<Status(const Json&, size_t)>& read) {
  LINNET_ASSIGN(const std::string saved, read_text_file(path, kMaxTextBytes));
  const std::string text = with_unix_line_ends(saved);
  std::string_view rest = text;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (is_blank(line)) continue;
    const auto read_line = [&]() -> Status {
      LINNET_ASSIGN(const Json record, parse_json(line));
      if (!record.is_object()) return malformed("each line must be a JSON object, not ", record.type_name());
      return read(record, number);
    };
    LINNET_TRY(within(concat(path.string(), ": line ", number), read_line()));
  }
  return {};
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
    LINNET_ASSIGN(Message message, within(concat("message ", messages.size() + 1), message_from_json(item)));
    messages.push_back(std::move(message));
  }
  if (messages.back().role == "assistant")
    return malformed("the last message is the assistant's, so there is nothing to reply to");
  return messages;
}

}  // namespace linnet::cli
