#pragma once

#include <array>

#include "text/tokenizer/characters.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/vocabulary.h"

namespace linnet::tokenizing {

// Encodes one word with byte-pair merges. Reading checks that every token it can give, but for the
// unknown token, is a text token.
class Bpe {
 public:
  static Result<Bpe> read(SectionReader& reader, const Vocabulary& vocabulary);

  // Appends the tokens of `word`, which must be valid UTF-8.
  Status encode(std::string_view word, Merger& merger, std::vector<Token>& tokens) const;

 private:
  static constexpr Token kNone = -1;

  Status validate(const Vocabulary& vocabulary) const;
  Token search_alphabet(char32_t point) const;
  bool append_fallback_bytes(std::string_view character, std::vector<Token>& tokens) const;
  void append_characters(std::string_view word, std::vector<Token>& tokens) const;
  Merge find_merge(Token left, Token right) const;

  Token unknown_ = kNone;
  bool fuse_unknown_ = false;
  PackedArray alphabet_, alphabet_ids_;  // Sorted code points, and the token of each.
  PackedArray fallback_;                 // For each byte, its token plus one, or 0.
  StringList words_;                     // Sorted. Each is one token, whatever the merges say.
  PackedArray word_ids_;
  // The merges with left token t are [first_merge_[t], first_merge_[t + 1]), sorted by right token.
  PackedArray first_merge_, rights_, ranks_, results_;
  std::array<Token, kStandInsEnd> low_alphabet_{};  // Saves the search for all byte-level and Latin text.
};

}  // namespace linnet::tokenizing
