#include "text/tokenizer/vocabulary.h"

namespace linnet::tokenizing {

Result<Vocabulary> Vocabulary::read(SectionReader& reader) {
  Vocabulary vocabulary;
  LINNET_ASSIGN(vocabulary.pieces_, reader.strings());
  LINNET_ASSIGN(vocabulary.kinds_, reader.array_of(vocabulary.pieces_.size()));
  LINNET_ASSIGN(vocabulary.by_piece_, reader.array());
  if (vocabulary.size() == 0) return malformed("there are no tokens");
  for (size_t id = 0; id < vocabulary.size(); ++id) {
    if (vocabulary.kinds_[id] > static_cast<uint32_t>(TokenKind::kControl))
      return malformed("a token is of an unknown kind");
  }
  return vocabulary;
}

std::optional<Token> Vocabulary::find(std::string_view wanted) const {
  const size_t index = bisect(0, by_piece_.size(), [&](size_t i) { return piece(by_piece_[i]) < wanted; });
  if (index == by_piece_.size()) return std::nullopt;
  const uint32_t id = by_piece_[index];
  if (kind(id) == TokenKind::kAbsent || piece(id) != wanted) return std::nullopt;
  return static_cast<Token>(id);
}

}  // namespace linnet::tokenizing
