// Renders chat templates, one request for each line of JSON:
//   {"template", "special_tokens", "messages", "tools", "variables", "add_generation_prompt", "now"}
// Each is answered with {"text", "marks": [[begin, end], ...]} or {"code", "error"}.

#include <iostream>

#include "base/json.h"
#include "text/chat_template.h"

namespace linnet {
namespace {

Result<MarkedText> render(std::string_view line) {
  LINNET_ASSIGN(const Json job, parse_json(line));
  LINNET_ASSIGN(const auto source, member<std::string>(job, "template"));
  std::vector<std::pair<std::string, std::string>> special_tokens;
  if (const Json* tokens = find_member(job, "special_tokens"))
    for (const auto& token : tokens->items()) special_tokens.emplace_back(token.key(), token.value());
  ChatRequest request{find_member(job, "messages"), find_member(job, "tools"), find_member(job, "variables")};
  LINNET_ASSIGN(request.add_generation_prompt, member_or(job, "add_generation_prompt", true));
  LINNET_ASSIGN(request.now, member<int64_t>(job, "now"));
  LINNET_ASSIGN(const auto chat_template, ChatTemplate::parse(source, std::move(special_tokens)));
  return chat_template.render(request);
}

Json answer(const Result<MarkedText>& prompt) {
  if (!prompt.ok())
    return {{"code", static_cast<int>(prompt.error().code)}, {"error", prompt.error().message}};
  Json marks = Json::array();
  for (const auto& range : prompt->literal) marks.push_back({range.begin, range.end});
  return {{"text", prompt->text}, {"marks", marks}};
}

}  // namespace
}  // namespace linnet

int main() try {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << linnet::dump_json(linnet::answer(linnet::render(line))) << '\n' << std::flush;
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
