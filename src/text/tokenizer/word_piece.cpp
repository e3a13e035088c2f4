#include "text/tokenizer/word_piece.h"

#include <algorithm>

#include "text/tokenizer/characters.h"

namespace linnet::tokenizing {

Result<WordPiece::Pieces> WordPiece::Pieces::read(SectionReader& reader, const Vocabulary& vocabulary) {
  Pieces pieces;
  LINNET_ASSIGN(pieces.spellings, reader.strings());
  LINNET_ASSIGN(pieces.ids, reader.array_of(pieces.spellings.size()));
  if (!pieces.spellings.is_sorted_text())
    return malformed("a word piece is empty, out of order or not UTF-8");
  for (size_t i = 0; i < pieces.ids.size(); ++i)
    if (vocabulary.kind(pieces.ids[i]) != TokenKind::kText)
      return malformed("the model yields no text token");
  return pieces;
}

Result<WordPiece> WordPiece::read(SectionReader& reader, const Vocabulary& vocabulary) {
  WordPiece model;
  LINNET_ASSIGN(const uint32_t unknown, reader.number());
  if (vocabulary.kind(unknown) == TokenKind::kAbsent) return malformed("the unknown token is absent");
  model.unknown_ = static_cast<Token>(unknown);
  LINNET_ASSIGN(model.max_characters_, reader.number());
  LINNET_ASSIGN(model.first_, Pieces::read(reader, vocabulary));
  LINNET_ASSIGN(model.later_, Pieces::read(reader, vocabulary));
  return model;
}

void WordPiece::encode(std::string_view word, std::vector<Token>& tokens) const {
  const size_t begin = tokens.size();
  const size_t characters = word.size() - std::ranges::count_if(word, is_continuation);
  for (const Pieces* pieces = &first_; !word.empty() && characters <= max_characters_; pieces = &later_) {
    std::optional<size_t> longest;
    pieces->spellings.for_each_prefix_of(word, [&](size_t index) { longest = index; });
    if (!longest) break;
    tokens.push_back(static_cast<Token>(pieces->ids[*longest]));
    word.remove_prefix(pieces->spellings[*longest].size());
  }
  if (word.empty()) return;
  tokens.resize(begin);
  tokens.push_back(unknown_);
}

}  // namespace linnet::tokenizing
