#pragma once

#include "text/tokenizer/vocabulary.h"

namespace linnet::tokenizing {

// Encodes one word as BERT does, by taking the longest piece again and again. Reading checks that every token
// it can give, but for the unknown token, is a text token.
class WordPiece {
 public:
  static Result<WordPiece> read(SectionReader& reader, const Vocabulary& vocabulary);

  // Appends the tokens of `word`, or the unknown token if it is too long or a part of it has no piece.
  void encode(std::string_view word, std::vector<Token>& tokens) const;

 private:
  struct Pieces {
    static Result<Pieces> read(SectionReader& reader, const Vocabulary& vocabulary);

    StringList spellings;  // Sorted.
    PackedArray ids;
  };

  Token unknown_ = 0;
  size_t max_characters_ = 0;
  Pieces first_, later_;
};

}  // namespace linnet::tokenizing
