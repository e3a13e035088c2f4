#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "text/token.h"

namespace linnet {

// Attention parks its spare weight on a text's first few tokens, and goes astray without them.
inline constexpr size_t kSinkTokens = 4;

// A whole text or conversation, which may be longer than the context.
struct Prompt {
  std::span<const Token> tokens;
  size_t keep = kSinkTokens;  // Rolling never drops these first tokens. Not 0.
  // Where a conversation's turns begin, in order; those that cannot fit may be left out. Empty for plain
  // text.
  std::span<const size_t> turns;
};

// The tokens that a session's model sees: all that it was given, less any that were dropped after the first
// few. Allocates nothing once it is made.
class Sequence {
 public:
  struct Dropped {
    size_t after = 0, count = 0;
    uint64_t hash = 0;     // Of those tokens, by which a later prompt is known to go on from them.
    size_t forgotten = 0;  // Dropped before those, and left out of prompts.

    size_t total() const { return count + forgotten; }
  };
  // How what was held becomes what is held: its first `shared` tokens stay, and then `drop` of them go.
  struct Change {
    size_t shared, drop;
  };

  Sequence(size_t context, bool rolls) : context_(context), rolls_(rolls) { tokens_.reserve(context); }

  std::span<const Token> tokens() const { return tokens_; }
  size_t size() const { return tokens_.size(); }
  const Dropped& dropped() const { return dropped_; }

  // The last `outputs` tokens are neither shared nor dropped. If they cannot fit, nothing changes.
  // The prompt's turns must last as long as append() is used.
  Result<Change> assign(const Prompt& prompt, size_t outputs);
  // An answer's last token is never appended.
  size_t longest_answer() const {
    return rolls_ && dropped_.after + 1 < context_ ? SIZE_MAX : context_ - size() + 1;
  }
  // Returns how many tokens were dropped to make room.
  size_t append(Token token);
  // `count` includes the dropped tokens.
  void rewind(size_t count);
  void forget_dropped() { dropped_ = {.after = dropped_.after, .forgotten = dropped_.total()}; }
  // The tokens must fit.
  void restore(std::span<const Token> tokens, const Dropped& dropped);

 private:
  size_t step(size_t keep) const;
  void count_as_dropped(std::span<const Token> tokens);

  size_t context_;
  bool rolls_;
  std::vector<Token> tokens_;
  Dropped dropped_;
  std::span<const size_t> turns_;
};

}  // namespace linnet
