#pragma once

#include "reply/call_syntax.h"
#include "text/chat_template.h"

namespace linnet {

// What a model's template does with tools, and so what must be done for it. It is found by rendering made-up
// conversations, so no family is named.
class ToolStyle {
 public:
  ToolStyle(const ChatTemplate& chat_template, const Tokenizer& tokenizer);

  const CallSyntax& syntax() const { return syntax_; }
  // Renders a request whose tools come from read_tools(), and whose calls have objects as their arguments.
  Result<MarkedText> render(const ChatTemplate& chat_template, const ChatRequest& request) const;

 private:
  enum class Offer { kVariable, kSystemMember, kOwnPrompt };

  Json with_calls_as_text(const Json& messages) const;
  void add_offer(Json& messages, const Json& tools) const;

  CallSyntax syntax_;
  Offer offer_ = Offer::kOwnPrompt;
  bool writes_calls_ = false, takes_system_ = false;
};

// Whether it has tools, calls or results.
bool involves_tools(const ChatRequest& request);

}  // namespace linnet
