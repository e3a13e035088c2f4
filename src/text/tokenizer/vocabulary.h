#pragma once

#include "text/token.h"
#include "text/tokenizer/section.h"

namespace linnet::tokenizing {

// Each token's kind and decoded bytes. A cheap view into the section. Ids may be anything: a negative
// Token converts to one that is out of range.
class Vocabulary {
 public:
  static Result<Vocabulary> read(SectionReader& reader);

  size_t size() const { return kinds_.size(); }
  TokenKind kind(uint32_t id) const {
    return id < size() ? static_cast<TokenKind>(kinds_[id]) : TokenKind::kAbsent;
  }
  std::string_view piece(uint32_t id) const {
    return kind(id) == TokenKind::kAbsent ? std::string_view() : pieces_[id];
  }
  size_t max_piece_bytes() const { return pieces_.longest; }
  std::optional<Token> find(std::string_view wanted) const;

 private:
  StringList pieces_;
  PackedArray kinds_;
  PackedArray by_piece_;  // Ids, in the order of their pieces.
};

}  // namespace linnet::tokenizing
