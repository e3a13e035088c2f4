#pragma once

#include <bitset>
#include <vector>

#include "text/tokenizer/traced_text.h"
#include "text/tokenizer/vocabulary.h"

namespace linnet::tokenizing {

// Tokens that are found by their spelling before the model sees the text. This is the only place where
// text can become a control token.
class AddedTokens {
 public:
  struct Segment {
    Span span;
    std::optional<Token> token;  // None for the text between tokens.
  };

  static Result<AddedTokens> read(SectionReader& reader, const Vocabulary& vocabulary);

  // Takes the leftmost match, and there the longest. A control token cannot match a literal byte.
  std::vector<Segment> split(const TracedText& text) const;
  std::optional<Token> find(std::string_view spelling) const;

 private:
  std::optional<size_t> longest_match(const TracedText& text, size_t begin) const;

  Vocabulary vocabulary_;
  StringList spellings_;  // Sorted.
  PackedArray ids_, flags_;
  std::bitset<256> first_bytes_;
};

}  // namespace linnet::tokenizing
