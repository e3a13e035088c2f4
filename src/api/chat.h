#pragma once

#include "base/json.h"
#include "engine/model.h"
#include "linnet/linnet.h"

namespace linnet {

// A linnet_chat, checked and in the form that templates take.
class Chat {
 public:
  static Result<Chat> read(const linnet_chat* chat, const Model& model);

  // Both point into it.
  ChatRequest request() const;
  Result<ReplyForm> reply_form(const Model& model, std::span<const Token> prompt,
                               const GrammarSource* content) const;
  size_t reasoning_tokens() const;

 private:
  Status read_tools_and_choice();
  Status read_thinking(const Model& model);

  linnet_chat given_ = {};
  Json messages_, variables_;
  Json offered_ = Json::array(), callable_ = Json::array();
};

}  // namespace linnet
