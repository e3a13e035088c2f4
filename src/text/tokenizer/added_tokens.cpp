#include "text/tokenizer/added_tokens.h"

#include "text/tokenizer/characters.h"

namespace linnet::tokenizing {

Result<AddedTokens> AddedTokens::read(SectionReader& reader, const Vocabulary& vocabulary) {
  AddedTokens added;
  added.vocabulary_ = vocabulary;
  LINNET_ASSIGN(added.spellings_, reader.strings());
  LINNET_ASSIGN(added.ids_, reader.array_of(added.spellings_.size()));
  LINNET_ASSIGN(added.flags_, reader.array_of(added.spellings_.size()));
  // Later stages rely on the text having been cut between characters.
  if (!added.spellings_.is_sorted_text())
    return malformed("an added token is empty, out of order or not UTF-8");
  for (size_t i = 0; i < added.spellings_.size(); ++i) {
    if (vocabulary.kind(added.ids_[i]) == TokenKind::kAbsent) return malformed("an added token is absent");
    added.first_bytes_[static_cast<uint8_t>(added.spellings_[i][0])] = true;
  }
  return added;
}

std::optional<Token> AddedTokens::find(std::string_view spelling) const {
  const std::optional<size_t> index = spellings_.find(spelling);
  if (!index) return std::nullopt;
  return static_cast<Token>(ids_[*index]);
}

std::optional<size_t> AddedTokens::longest_match(const TracedText& text, size_t begin) const {
  std::optional<size_t> longest;
  bool literal = false;
  Span unseen{begin, begin};
  spellings_.for_each_prefix_of(std::string_view(text.bytes).substr(begin), [&](size_t index) {
    unseen = {unseen.end, begin + spellings_[index].size()};
    literal = literal || (text.origin_of(unseen) & kLiteral);
    if (!literal || vocabulary_.kind(ids_[index]) != TokenKind::kControl) longest = index;
  });
  return longest;
}

std::vector<AddedTokens::Segment> AddedTokens::split(const TracedText& text) const {
  const std::string_view bytes = text.bytes;
  std::vector<Segment> segments;
  size_t covered = 0;
  size_t space_end = 0;  // Remembered so that no run of spaces is scanned twice.
  for (size_t at = 0; at < bytes.size();) {
    const auto index = first_bytes_[static_cast<uint8_t>(bytes[at])] ? longest_match(text, at) : std::nullopt;
    if (!index) {
      ++at;
      continue;
    }
    Span span{at, at + spellings_[*index].size()};
    at = span.end;  // As in the reference, spaces that a token takes can still match another token.

    const uint32_t flags = flags_[*index];
    if ((flags & kSingleWord) &&
        (ends_with_word(bytes.substr(0, span.begin)) || starts_with_word(bytes.substr(span.end))))
      continue;
    if ((flags & kTakesSpaceBefore) && span.begin > covered)
      span.begin -= trailing_space(Span{covered, span.begin}.of(bytes));
    if (flags & kTakesSpaceAfter) {
      if (space_end < span.end) space_end = span.end + leading_space(bytes.substr(span.end));
      span.end = space_end;
    }
    if (span.begin > covered) segments.push_back({{covered, span.begin}, std::nullopt});
    segments.push_back({span, static_cast<Token>(ids_[*index])});
    covered = span.end;
  }
  if (covered < bytes.size()) segments.push_back({{covered, bytes.size()}, std::nullopt});
  return segments;
}

}  // namespace linnet::tokenizing
