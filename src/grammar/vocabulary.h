#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "text/token.h"

namespace linnet {

// A bit for each token.
using TokenMask = std::span<const uint64_t>;

inline bool has_token(TokenMask mask, Token token) {
  return mask[token / 64] >> token % 64 & 1;
}

// A model's tokens, arranged for finding all that a grammar allows. Immutable.
//
// Most tokens are plain: a few whole characters that a JSON string can hold as they are. Where any such text
// is allowed, they come from a ready mask, and only the others are tried.
class Vocabulary {
 public:
  static constexpr size_t kMaxPlainCharacters = 24, kMaxSpellingBytes = 255;

  struct Entry {
    std::string_view text;  // Empty if the token is never to be chosen.
    bool is_control = false, ends_answer = false;
  };
  // Of a trie, in the order of a depth-first walk. Tokens that are spelt alike are siblings.
  struct Node {
    uint32_t byte : 8, token_plus_one : 24;
    uint32_t depth : 8, next_sibling : 24;  // Or whatever comes after its subtree.
  };
  using Trie = std::vector<Node>;

  explicit Vocabulary(std::span<const Entry> entries);

  size_t size() const { return offsets_.size() - 1; }
  size_t mask_words() const { return (size() + 63) / 64; }
  // As a grammar reads it. Empty for a token that none allows, or that ends the answer.
  std::string_view spelling(Token token) const {
    return std::string_view(spellings_).substr(offsets_[token], offsets_[token + 1] - offsets_[token]);
  }
  std::span<const Token> end_tokens() const { return end_tokens_; }
  // A control token comes first.
  std::optional<Token> find(std::string_view text) const;

  const Trie& plain() const { return plain_; }
  const Trie& others() const { return others_; }
  TokenMask plain_up_to(size_t characters) const {
    return TokenMask(plain_masks_).subspan(characters * mask_words(), mask_words());
  }

  struct Longest {
    Token token = -1;         // The longest that the bytes start with, if there is one.
    bool could_grow = false;  // Some token starts with all the bytes, and has more.
  };
  Longest longest_at_start(std::string_view bytes) const;

  size_t bytes() const;

 private:
  Trie build_trie(std::vector<Token> tokens) const;

  std::string spellings_;
  std::vector<uint32_t> offsets_ = {0};
  std::vector<Token> end_tokens_;
  Trie plain_, others_;
  std::vector<uint64_t> plain_masks_;  // [characters][word]
};

}  // namespace linnet
