#include "engine/chat_prompt.h"

#include <algorithm>

#include "base/json.h"

namespace linnet {
namespace {

bool has_role(const Json& message, std::string_view role) {
  const Json* given = find_member(message, "role");
  return given && *given == role;
}

}  // namespace

Result<ChatPrompt> ChatPrompt::create(const Model& model, const ChatRequest& request, size_t reach) {
  ChatPrompt prompt;
  LINNET_ASSIGN(prompt.tokens, model.chat_prompt(request));
  const Json& messages = *request.messages;
  size_t system = 0;
  while (system < messages.size() &&
         (has_role(messages[system], "system") || has_role(messages[system], "developer")))
    ++system;
  // The system messages, then messages [first, end), then perhaps a question.
  const auto render = [&](size_t first, size_t end, const char* question) {
    Json some(messages.begin(), messages.begin() + static_cast<ptrdiff_t>(system));
    for (size_t index = first; index < end; ++index) some.push_back(messages[index]);
    if (question) some.push_back({{"role", "user"}, {"content", question}});
    ChatRequest part = request;
    part.messages = &some;
    return model.chat_prompt(part);
  };

  const auto one = render(0, 0, "A"), other = render(0, 0, "B");
  if (reach > 0) LINNET_TRY(one);
  const size_t opening = one.ok() && other.ok() ? common_start(*one, *other) : kSinkTokens;
  prompt.keep =
      std::max<size_t>(1, std::min(opening, one.ok() ? common_start(*one, prompt.tokens) : opening));

  const size_t size = prompt.tokens.size();
  size_t start = size;
  for (size_t end = messages.size(), first = end;
       reach > 0 && first-- > system + 1 && size - start < reach;) {
    if (!has_role(messages[first], "user")) continue;
    const bool is_last = end == messages.size();
    LINNET_ASSIGN(const auto alone, render(first, end, is_last ? nullptr : "A"));
    const size_t length = alone.size() - std::min(alone.size(), is_last ? prompt.keep : one->size());
    if (length == 0 || prompt.keep + length >= start) break;
    prompt.turns.push_back(start -= length);
    prompt.messages_before.push_back(first - system);
    end = first;
  }
  prompt.turns.push_back(std::min(prompt.keep, size));
  prompt.messages_before.push_back(0);
  std::ranges::reverse(prompt.turns);
  std::ranges::reverse(prompt.messages_before);
  return prompt;
}

size_t ChatPrompt::messages_in(size_t dropped) const {
  return messages_before[std::ranges::upper_bound(turns, keep + dropped) - turns.begin() - 1];
}

}  // namespace linnet
