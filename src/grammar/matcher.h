#pragma once

#include "grammar/positions.h"
#include "grammar/vocabulary.h"

namespace linnet {

// Follows one answer through a grammar, a token at a time. Allocates nothing once it is made.
//
// Only accept() moves it. The rest look ahead and leave no trace, so a wrong guess needs no undoing. Each
// fails with kLimit if the text has more readings, or deeper ones, than there is room for.
class Matcher {
 public:
  // Both must outlive it.
  Matcher(const Automaton& automaton, const Vocabulary& vocabulary);
  static size_t bytes_for(const Automaton& automaton, const Vocabulary& vocabulary);

  // Comes before each answer.
  Status restart();
  // A token that the mask allows, but no end token.
  Status accept(Token token);
  bool can_end() const { return positions_.can_end(at_); }
  // Nothing more could follow.
  bool is_closed() const { return !positions_.can_go_on(at_); }

  // The tokens that may come next, with the end tokens if the text is whole. It lasts until the next call.
  Result<TokenMask> mask();
  // The longest token within the text that must come next, unless one could run past that text.
  Result<std::optional<Token>> forced_token();

  // The first of the longest tokens that spell the shortest way to end the text. Nothing if it can end here.
  Result<std::optional<Token>> closing_token();
  // Whether that way takes at most `limit` tokens after this one, if any, which the mask allows.
  Result<bool> can_close_after(std::optional<Token> token, size_t limit);

 private:
  struct Closing {
    size_t tokens = 0;  // Counting stops past a limit.
    std::optional<Token> first;
  };

  // Runs `look` again on an emptied table, if it filled the table.
  template <typename Look>
  auto with_room(const Look& look) -> Result<decltype(look())>;
  Closing closing_from(Position from, size_t limit);
  // n, if the plain texts that are allowed are all those of up to n characters, as far as tokens go.
  std::optional<size_t> plain_reach();
  bool step_plain_character(std::vector<Position>& level);
  void allow_from(const Vocabulary::Trie& trie);

  const Vocabulary& vocabulary_;
  const std::array<uint8_t, 256>& classes_;
  Positions positions_;
  Position at_ = kDeadEnd, masked_at_ = kDeadEnd;
  std::vector<uint64_t> mask_;
  std::vector<std::vector<SymbolRange>> plain_bytes_;
  std::vector<Position> level_, next_level_, partial_, next_partial_;  // Of plain_reach().
};

}  // namespace linnet
