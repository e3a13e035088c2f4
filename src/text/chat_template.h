#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.h"
#include "base/result.h"
#include "text/marked_text.h"

namespace linnet {

struct ChatRequest {
  const Json* messages;             // An array of objects, each with a string "role".
  const Json* tools = nullptr;      // An array of objects.
  const Json* variables = nullptr;  // An object of extra template variables, such as enable_thinking.
  bool add_generation_prompt = true;
  std::optional<int64_t> now;  // Unix seconds for strftime_now; by default, the clock.
};

// A model's Jinja chat template, rendered as Hugging Face transformers' apply_chat_template does.
// Immutable: copies are cheap, and any number of threads may render at once. See jinja/limits.h for kLimit.
class ChatTemplate {
 public:
  // `special_tokens` are variables such as {"bos_token", "<s>"}. Bad syntax is kMalformed, and a feature that
  // is missing here is kUnsupported; both give line and column.
  static Result<ChatTemplate> parse(std::string_view source,
                                    std::vector<std::pair<std::string, std::string>> special_tokens);

  // The request's strings are spelled text. Marks every byte of theirs, except their control tokens and the
  // roles system, user, assistant and tool, from which some templates spell more. The role `developer`
  // becomes `system`. A template that raises or fails gives kTemplate.
  Result<MarkedText> render(const ChatRequest& request) const;

 private:
  struct Parsed;
  explicit ChatTemplate(std::shared_ptr<const Parsed> parsed) : parsed_(std::move(parsed)) {}

  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace linnet
