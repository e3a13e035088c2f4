#include "text/tokenizer/bpe.h"

#include "base/utf8.h"

namespace linnet::tokenizing {

Result<Bpe> Bpe::read(SectionReader& reader, const Vocabulary& vocabulary) {
  Bpe bpe;
  LINNET_ASSIGN(const uint32_t unknown_plus_one, reader.number_up_to(vocabulary.size()));
  bpe.unknown_ = static_cast<Token>(unknown_plus_one) - 1;
  LINNET_ASSIGN(bpe.fuse_unknown_, reader.choice(true));
  LINNET_ASSIGN(bpe.alphabet_, reader.array());
  LINNET_ASSIGN(bpe.alphabet_ids_, reader.array_of(bpe.alphabet_.size()));
  LINNET_ASSIGN(bpe.fallback_, reader.array_of(256));
  LINNET_ASSIGN(bpe.words_, reader.strings());
  LINNET_ASSIGN(bpe.word_ids_, reader.array_of(bpe.words_.size()));
  LINNET_ASSIGN(bpe.first_merge_, reader.array_of(vocabulary.size() + 1));
  LINNET_ASSIGN(bpe.rights_, reader.array());
  LINNET_ASSIGN(bpe.ranks_, reader.array_of(bpe.rights_.size()));
  LINNET_ASSIGN(bpe.results_, reader.array_of(bpe.rights_.size()));
  LINNET_TRY(bpe.validate(vocabulary));
  for (char32_t point = 0; point < kStandInsEnd; ++point)
    bpe.low_alphabet_[point] = bpe.search_alphabet(point);
  return bpe;
}

Status Bpe::validate(const Vocabulary& vocabulary) const {
  if (unknown_ != kNone && vocabulary.kind(unknown_) == TokenKind::kAbsent)
    return malformed("the unknown token is absent");
  for (const PackedArray& ids : {alphabet_ids_, word_ids_, results_}) {
    for (size_t i = 0; i < ids.size(); ++i)
      if (vocabulary.kind(ids[i]) != TokenKind::kText) return malformed("the model yields no text token");
  }
  for (size_t byte = 0; byte < fallback_.size(); ++byte) {
    if (fallback_[byte] != 0 && vocabulary.kind(fallback_[byte] - 1) != TokenKind::kText)
      return malformed("a byte falls back to no text token");
  }
  for (size_t left = 0; left < vocabulary.size(); ++left) {
    if (first_merge_[left] > first_merge_[left + 1] || first_merge_[left + 1] > rights_.size())
      return malformed("a token's merges have wrong bounds");
  }
  return {};
}

Token Bpe::search_alphabet(char32_t point) const {
  const size_t index = bisect(0, alphabet_.size(), [&](size_t i) { return alphabet_[i] < point; });
  return index < alphabet_.size() && alphabet_[index] == point ? static_cast<Token>(alphabet_ids_[index])
                                                               : kNone;
}

bool Bpe::append_fallback_bytes(std::string_view character, std::vector<Token>& tokens) const {
  for (const uint8_t byte : bytes_of(character))
    if (fallback_[byte] == 0) return false;
  for (const uint8_t byte : bytes_of(character)) tokens.push_back(static_cast<Token>(fallback_[byte] - 1));
  return true;
}

// As in the reference, a character that has no token is dropped if there is no unknown token, and fallback
// bytes overtake an unknown token that is still open.
void Bpe::append_characters(std::string_view word, std::vector<Token>& tokens) const {
  bool unknown_is_open = false;
  while (!word.empty()) {
    const Utf8Step step = decode_utf8(word);
    const Token token =
        step.code_point < kStandInsEnd ? low_alphabet_[step.code_point] : search_alphabet(step.code_point);
    if (token != kNone) {
      if (std::exchange(unknown_is_open, false)) tokens.push_back(unknown_);
      tokens.push_back(token);
    } else if (!append_fallback_bytes(word.substr(0, step.length), tokens) && unknown_ != kNone) {
      if (std::exchange(unknown_is_open, true) && !fuse_unknown_) tokens.push_back(unknown_);
    }
    word.remove_prefix(step.length);
  }
  if (unknown_is_open) tokens.push_back(unknown_);
}

Merge Bpe::find_merge(Token left, Token right) const {
  const auto wanted = static_cast<uint32_t>(right);
  const size_t end = first_merge_[left + 1];
  const size_t index = bisect(first_merge_[left], end, [&](size_t i) { return rights_[i] < wanted; });
  if (index == end || rights_[index] != wanted) return {};
  return {ranks_[index], static_cast<Token>(results_[index])};
}

Status Bpe::encode(std::string_view word, Merger& merger, std::vector<Token>& tokens) const {
  if (word.size() > Merger::kMaxSymbols)
    return fail(ErrorCode::kLimit, "a word may have ", Merger::kMaxSymbols, " bytes, got ", word.size());
  if (const std::optional<size_t> index = words_.find(word)) {
    tokens.push_back(static_cast<Token>(word_ids_[*index]));
    return {};
  }
  const size_t begin = tokens.size();
  append_characters(word, tokens);
  merger.run(tokens, begin, [this](Token left, Token right) { return find_merge(left, right); });
  return {};
}

}  // namespace linnet::tokenizing
