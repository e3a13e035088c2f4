#pragma once

#include "text/tokenizer.h"

namespace linnet {

// What a model puts around its reasoning, as spelled text.
struct ReasoningMarks {
  std::string open, close;
  std::string gap;  // What it writes between `close` and its answer.
  std::vector<Token> close_tokens;

  // Those that a template's source mentions, if any.
  static std::optional<ReasoningMarks> find(std::string_view chat_template, const Tokenizer& tokenizer);
};

enum class ReasoningStart { kNever, kPossible, kBegun };

// By how the prompt ends: some templates open the reasoning, and some close it at once.
ReasoningStart reasoning_after(std::span<const Token> prompt, const ReasoningMarks& marks,
                               const Tokenizer& tokenizer);

}  // namespace linnet
