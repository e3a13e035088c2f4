#include "compiler/import/tokenizer_spec.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <tuple>

#include "base/bytes.h"
#include "base/utf8.h"
#include "compiler/import/bpe_tables.h"
#include "compiler/import/token_spelling.h"
#include "text/tokenizer.h"
#include "text/tokenizer/normalizer.h"

namespace linnet {
namespace {

using namespace tokenizing;

// The mirror of SectionReader.
class SectionWriter {
 public:
  void number(size_t value) { store(grow(sizeof(uint32_t)), static_cast<uint32_t>(value)); }

  void blob(std::string_view bytes) {
    number(bytes.size());
    std::ranges::copy(bytes, grow(bytes.size()));
  }

  void array(const std::vector<uint32_t>& values) {
    const size_t bits = std::bit_width(std::accumulate(values.begin(), values.end(), 1U, std::bit_or()));
    number(values.size());
    number(bits);
    uint8_t* data = grow(values.size() * bits / 8 + kArrayPadding);
    for (size_t i = 0; i < values.size(); ++i) {
      uint8_t* at = data + i * bits / 8;
      store(at, load<uint64_t>(at) | uint64_t{values[i]} << i * bits % 8);
    }
  }

  void strings(const std::vector<std::string_view>& list) {
    std::vector<uint32_t> offsets = {0};
    std::string bytes;
    for (const std::string_view text : list) {
      bytes += text;
      offsets.push_back(static_cast<uint32_t>(bytes.size()));
    }
    array(offsets);
    blob(bytes);
  }

  std::vector<uint8_t> finish() && { return std::move(bytes_); }

 private:
  uint8_t* grow(size_t length) {
    bytes_.resize(bytes_.size() + length);
    return bytes_.data() + bytes_.size() - length;
  }

  std::vector<uint8_t> bytes_;
};

// What building the tables relies on. Loading the finished section checks the rest.
Status check_spec(const TokenizerSpec& spec) {
  const auto limit = [](std::string_view what, size_t count, size_t most) -> Status {
    if (count > most)
      return fail(ErrorCode::kLimit, "at most ", most, " ", what, " are allowed, got ", count);
    return {};
  };
  const auto exists = [&](Token id) { return id >= 0 && static_cast<size_t>(id) < spec.tokens.size(); };
  LINNET_TRY(limit("tokens", spec.tokens.size(), kMaxTokens));
  LINNET_TRY(limit("steps", std::max(spec.normalizer.size(), spec.pre_tokenizer.size()), kMaxSteps));
  for (const TokenizerSpec::Entry& entry : spec.tokens) {
    LINNET_TRY(
        limit("bytes in a token", std::max(entry.spelling.size(), entry.piece.size()), kMaxStringBytes));
    if (!is_valid_utf8(entry.spelling)) return malformed("a token's spelling is not UTF-8");
  }
  for (const TokenizerSpec::Added& added : spec.added)
    if (!exists(added.id) || !is_valid_utf8(added.content)) return malformed("an added token is invalid");
  for (const NormalizerStep& step : spec.normalizer)
    if (!is_valid_utf8(step.text)) return malformed("a normalizer's text is not UTF-8");
  for (const auto [left, right, result] : spec.bpe.merges)
    if (!exists(left) || !exists(right) || !exists(result)) return malformed("a merge names no token");
  if (spec.bpe.unknown && !exists(*spec.bpe.unknown)) return malformed("the unknown token is absent");
  return {};
}

void write_vocabulary(SectionWriter& out, const TokenizerSpec& spec) {
  enum Preference : uint8_t { kAdded, kOrdinary, kFallbackByte };
  std::vector<std::string_view> pieces;
  std::vector<uint32_t> kinds, by_piece;
  std::vector<Preference> preferences;
  for (const TokenizerSpec::Entry& entry : spec.tokens) {
    if (entry.kind != TokenKind::kAbsent) by_piece.push_back(static_cast<uint32_t>(pieces.size()));
    pieces.emplace_back(entry.piece);
    kinds.push_back(static_cast<uint32_t>(entry.kind));
    preferences.push_back(fallback_byte_of(entry.spelling) ? kFallbackByte : kOrdinary);
  }
  for (const TokenizerSpec::Added& added : spec.added) preferences[added.id] = kAdded;
  std::sort(by_piece.begin(), by_piece.end(), [&](uint32_t a, uint32_t b) {
    return std::tie(pieces[a], preferences[a], a) < std::tie(pieces[b], preferences[b], b);
  });
  out.strings(pieces);
  out.array(kinds);
  out.array(by_piece);
}

// Writes the added tokens whose `normalized` is as given, spelled as `normalizer` leaves them.
Status write_added(SectionWriter& out, const TokenizerSpec& spec, bool normalized,
                   const Normalizer& normalizer) {
  std::map<std::string, const TokenizerSpec::Added*> sorted;
  for (const TokenizerSpec::Added& added : spec.added) {
    if (added.normalized != normalized) continue;
    LINNET_ASSIGN(const TracedText text,
                  normalizer.apply({added.content, std::vector<ByteOrigin>(added.content.size())}));
    if (!text.bytes.empty()) sorted.emplace(text.bytes, &added);
  }
  std::vector<std::string_view> spellings;
  std::vector<uint32_t> ids, flags;
  for (const auto& [spelling, added] : sorted) {
    spellings.emplace_back(spelling);
    ids.push_back(added->id);
    flags.push_back(added->flags);
  }
  out.strings(spellings);
  out.array(ids);
  out.array(flags);
  return {};
}

void write_steps(SectionWriter& out, const TokenizerSpec& spec) {
  out.number(spec.normalizer.size());
  for (const NormalizerStep& step : spec.normalizer) {
    out.number(step.kind);
    out.blob(step.text);
    out.blob(step.pattern);
  }
  out.number(spec.pre_tokenizer.size());
  for (const PreTokenizerStep& step : spec.pre_tokenizer) {
    out.number(step.kind);
    out.blob(step.text);
    out.number(step.behavior);
    out.number(step.invert);
    out.number(step.prepend);
  }
}

void write_bpe(SectionWriter& out, const TokenizerSpec& spec) {
  const BpeTables tables = build_bpe_tables(spec);
  out.number(kBpeModel);
  out.number(spec.bpe.unknown.value_or(-1) + 1);
  out.number(spec.bpe.fuse_unknown);
  out.array(tables.alphabet);
  out.array(tables.alphabet_ids);
  out.array(tables.fallback);
  out.strings(tables.words);
  out.array(tables.word_ids);
  out.array(tables.first_merge);
  out.array(tables.rights);
  out.array(tables.ranks);
  out.array(tables.results);
}

// The text tokens whose spelling has this prefix, without it.
void write_pieces_after(SectionWriter& out, const TokenizerSpec& spec, std::string_view prefix) {
  std::map<std::string_view, uint32_t> sorted;
  for (uint32_t id = 0; id < spec.tokens.size(); ++id) {
    const std::string_view spelling = spec.tokens[id].spelling;
    if (spec.tokens[id].kind == TokenKind::kText && spelling.size() > prefix.size() &&
        spelling.starts_with(prefix))
      sorted.emplace(spelling.substr(prefix.size()), id);
  }
  std::vector<std::string_view> spellings;
  std::vector<uint32_t> ids;
  for (const auto& [spelling, id] : sorted) {
    spellings.push_back(spelling);
    ids.push_back(id);
  }
  out.strings(spellings);
  out.array(ids);
}

void write_word_piece(SectionWriter& out, const TokenizerSpec& spec, const TokenizerSpec::WordPiece& model) {
  out.number(kWordPieceModel);
  out.number(model.unknown);
  out.number(model.max_characters);
  write_pieces_after(out, spec, "");
  write_pieces_after(out, spec, model.prefix);
}

}  // namespace

Result<std::vector<uint8_t>> serialize_tokenizer(const TokenizerSpec& spec) {
  LINNET_TRY(within("tokenizer", check_spec(spec)));
  LINNET_ASSIGN(const Normalizer normalizer, Normalizer::create(spec.normalizer));
  SectionWriter out;
  out.number(kSectionVersion);
  out.number(spec.strips_leading_space);
  write_vocabulary(out, spec);
  out.array({spec.before_text.begin(), spec.before_text.end()});
  out.array({spec.after_text.begin(), spec.after_text.end()});
  LINNET_TRY(write_added(out, spec, false, Normalizer()));
  LINNET_TRY(write_added(out, spec, true, normalizer));
  write_steps(out, spec);
  spec.word_piece ? write_word_piece(out, spec, *spec.word_piece) : write_bpe(out, spec);
  std::vector<uint8_t> section = std::move(out).finish();
  LINNET_TRY(Tokenizer::load(section));
  return section;
}

}  // namespace linnet
