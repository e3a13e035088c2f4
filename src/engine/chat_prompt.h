#pragma once

#include "engine/model.h"
#include "engine/sequence.h"

namespace linnet {

// A conversation's tokens, with the places at which rolling may cut them. A turn is a user's message and all
// that follows it up to the next.
struct ChatPrompt {
  // The places are found by rendering parts of the conversation, so they suit any template, even one that
  // puts the system text inside the first turn. Turns are found as far back as `reach` tokens.
  static Result<ChatPrompt> create(const Model& model, const ChatRequest& request, size_t reach);

  Prompt view() const { return {tokens, keep, turns}; }
  // How many messages are wholly gone once this many tokens are.
  size_t messages_in(size_t dropped) const;

  std::vector<Token> tokens;
  size_t keep = 0;  // The system text, and the opening of the first turn.
  std::vector<size_t> turns;
  std::vector<size_t> messages_before;  // For each of `turns`, system messages apart.
};

}  // namespace linnet
