#include "text/tokenizer.h"

#include "base/utf8.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/vocabulary.h"
#include "text/tokenizer/word_piece.h"

namespace linnet {

using namespace tokenizing;

namespace {

constexpr size_t kMaxFramingTokens = 64;

Result<std::vector<Token>> read_framing(SectionReader& reader, const Vocabulary& vocabulary) {
  LINNET_ASSIGN(const PackedArray ids, reader.array());
  if (ids.size() > kMaxFramingTokens) return malformed("too many tokens go around a text");
  std::vector<Token> tokens;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (vocabulary.kind(ids[i]) == TokenKind::kAbsent) return malformed("an absent token goes around a text");
    tokens.push_back(static_cast<Token>(ids[i]));
  }
  return tokens;
}

Status check_text(std::string_view text) {
  if (text.size() > Tokenizer::kMaxTextBytes) {
    return fail(ErrorCode::kLimit, "a text may have ", Tokenizer::kMaxTextBytes, " bytes, got ", text.size());
  }
  const size_t valid = valid_utf8_prefix(text);
  if (valid != text.size())
    return fail(ErrorCode::kInvalidArgument, "text is not valid UTF-8 at byte ", valid);
  return {};
}

}  // namespace

struct Tokenizer::Parts {
  Status read(SectionReader& reader);

  bool strips_leading_space = false;
  Vocabulary vocabulary;
  std::vector<Token> before_text, after_text;
  AddedTokens raw_added, normalized_added;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  std::variant<Bpe, WordPiece> model;
};

Status Tokenizer::Parts::read(SectionReader& reader) {
  LINNET_ASSIGN(const uint32_t version, reader.number());
  if (version != kSectionVersion)
    return fail(ErrorCode::kUnsupported, "expected version ", kSectionVersion, ", got ", version);
  LINNET_ASSIGN(strips_leading_space, reader.choice(true));
  LINNET_ASSIGN(vocabulary, Vocabulary::read(reader));
  LINNET_ASSIGN(before_text, read_framing(reader, vocabulary));
  LINNET_ASSIGN(after_text, read_framing(reader, vocabulary));
  LINNET_ASSIGN(raw_added, AddedTokens::read(reader, vocabulary));
  LINNET_ASSIGN(normalized_added, AddedTokens::read(reader, vocabulary));
  LINNET_ASSIGN(normalizer, Normalizer::read(reader));
  LINNET_ASSIGN(pre_tokenizer, PreTokenizer::read(reader));
  LINNET_ASSIGN(const uint32_t model_kind, reader.number());
  if (model_kind == kBpeModel) {
    LINNET_ASSIGN(model, Bpe::read(reader, vocabulary));
  } else if (model_kind == kWordPieceModel) {
    LINNET_ASSIGN(model, WordPiece::read(reader, vocabulary));
  } else {
    return fail(ErrorCode::kUnsupported, "unknown kind of model ", model_kind);
  }
  if (!reader.at_end()) return malformed("bytes follow the last field");
  return {};
}

// The working memory of one call to encode.
class Tokenizer::Encoder {
 public:
  Encoder(const Parts& parts, std::vector<Token>& tokens)
      : parts_(parts),
        tokens_(tokens),
        splitter_(parts.pre_tokenizer, [this](std::string_view word) { return encode_word(word); }) {}

  Status encode(TracedText text) {
    if (!text.origins.empty()) text.origins[0] |= kFromStart;
    for (size_t i = 1; i < text.bytes.size() && is_continuation(text.bytes[i]); ++i)
      text.origins[i] |= kFromStart;
    return around_added(parts_.raw_added, text, [&](Span span) { return encode_raw(text.slice(span)); });
  }

 private:
  // Emits the added tokens in `text`, and hands what lies between them to `encode_rest`.
  template <typename EncodeRest>
  Status around_added(const AddedTokens& added, const TracedText& text, const EncodeRest& encode_rest) {
    for (const AddedTokens::Segment& segment : added.split(text)) {
      if (segment.token) {
        tokens_.push_back(*segment.token);
      } else {
        LINNET_TRY(encode_rest(segment.span));
      }
    }
    return {};
  }

  Status encode_raw(TracedText raw) {
    LINNET_ASSIGN(const TracedText text, parts_.normalizer.apply(std::move(raw)));
    return around_added(parts_.normalized_added, text, [&](Span span) {
      size_t from_start = 0;
      while (from_start < span.size() && (text.origins[span.begin + from_start] & kFromStart)) ++from_start;
      return splitter_.split({span.of(text.bytes), from_start});
    });
  }

  Status encode_word(std::string_view word) {
    if (const auto* bpe = std::get_if<Bpe>(&parts_.model)) return bpe->encode(word, merger_, tokens_);
    std::get<WordPiece>(parts_.model).encode(word, tokens_);
    return {};
  }

  const Parts& parts_;
  std::vector<Token>& tokens_;
  Merger merger_;
  PreTokenizer::Splitter splitter_;
};

Tokenizer::Tokenizer(std::unique_ptr<const Parts> parts) : parts_(std::move(parts)) {}
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

Result<Tokenizer> Tokenizer::load(Bytes section) {
  auto parts = std::make_unique<Parts>();
  SectionReader reader(section);
  LINNET_TRY(within("tokenizer section", parts->read(reader)));
  return Tokenizer(std::move(parts));
}

Result<std::vector<Token>> Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  LINNET_TRY(check_text(text));
  std::vector<Token> tokens;
  if (options.add_special) tokens = parts_->before_text;
  const ByteOrigin origin = options.parse_special ? 0 : kLiteral;
  LINNET_TRY(Encoder(*parts_, tokens).encode({std::string(text), std::vector(text.size(), origin)}));
  if (options.add_special) tokens.insert(tokens.end(), parts_->after_text.begin(), parts_->after_text.end());
  return tokens;
}

Result<std::vector<Token>> Tokenizer::encode(const MarkedText& text) const {
  LINNET_TRY(check_text(text.text));
  TracedText traced{text.text, std::vector<ByteOrigin>(text.text.size())};
  for (const auto [begin, end] : text.literal) {
    if (begin > end || end > text.text.size()) {
      return fail(ErrorCode::kInvalidArgument, "the marked range ", begin, " to ", end,
                  " is not within a text of ", text.text.size(), " bytes");
    }
    for (size_t i = begin; i < end; ++i) traced.origins[i] = kLiteral;
  }
  std::vector<Token> tokens;
  LINNET_TRY(Encoder(*parts_, tokens).encode(std::move(traced)));
  return tokens;
}

size_t Tokenizer::closing_tokens() const {
  return parts_->after_text.size();
}

size_t Tokenizer::size() const {
  return parts_->vocabulary.size();
}

bool Tokenizer::has(Token token) const {
  return parts_->vocabulary.kind(token) != TokenKind::kAbsent;
}

bool Tokenizer::is_control(Token token) const {
  return parts_->vocabulary.kind(token) == TokenKind::kControl;
}

std::string_view Tokenizer::piece(Token token) const {
  return parts_->vocabulary.piece(token);
}

std::optional<Token> Tokenizer::find(std::string_view added_token_or_piece) const {
  if (const std::optional<Token> added = parts_->raw_added.find(added_token_or_piece)) return added;
  return parts_->vocabulary.find(added_token_or_piece);
}

size_t Tokenizer::max_piece_bytes() const {
  return parts_->vocabulary.max_piece_bytes();
}

bool Tokenizer::strips_leading_space() const {
  return parts_->strips_leading_space;
}

}  // namespace linnet
