#include "reply/reasoning.h"

#include <algorithm>
#include <array>

#include "reply/pattern.h"

namespace linnet {

std::optional<ReasoningMarks> ReasoningMarks::find(std::string_view chat_template,
                                                   const Tokenizer& tokenizer) {
  constexpr std::array<std::array<std::string_view, 3>, 3> kKnown = {
      {{"<think>", "</think>", "\n\n"}, {"[THINK]", "[/THINK]"}, {"<|channel>thought", "<channel|>"}}};
  for (const auto& [open, close, gap] : kKnown) {
    if (chat_template.find(close) == std::string_view::npos) continue;
    // Encoding may put a space before a text, which a mark that is one token should not have.
    const std::optional<Token> whole = tokenizer.find(close);
    Result<std::vector<Token>> tokens = whole ? std::vector{*whole} : tokenizer.encode(close, {});
    if (!tokens.ok() || tokens->empty()) continue;
    return ReasoningMarks{spelled(tokenizer, open), spelled(tokenizer, close), std::string(gap),
                          *std::move(tokens)};
  }
  return std::nullopt;
}

ReasoningStart reasoning_after(std::span<const Token> prompt, const ReasoningMarks& marks,
                               const Tokenizer& tokenizer) {
  constexpr size_t kTokensOfAMark = 32;
  std::string end;
  for (const Token token : prompt.last(std::min(prompt.size(), kTokensOfAMark)))
    append_spelled(end, tokenizer, token);
  end.resize(end.find_last_not_of(" \n") + 1);
  if (end.ends_with(marks.open)) return ReasoningStart::kBegun;
  return end.ends_with(marks.close) ? ReasoningStart::kNever : ReasoningStart::kPossible;
}

}  // namespace linnet
