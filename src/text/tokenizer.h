#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "text/marked_text.h"
#include "text/token.h"

namespace linnet {

struct EncodeOptions {
  bool add_special = false;    // Put the model's own tokens, such as BOS, around the text.
  bool parse_special = false;  // Let the text spell control tokens.
};

// Text to tokens and tokens to bytes, from the section that docs/tokenizer.md specifies.
// Any number of threads may share one.
class Tokenizer {
 public:
  static constexpr size_t kMaxTextBytes = size_t{64} << 20;

  // Borrows `section`, which may have any alignment and need not be trusted.
  static Result<Tokenizer> load(Bytes section);
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;
  ~Tokenizer();

  // Invalid UTF-8 is kInvalidArgument. Without parse_special the only control token that the text can
  // yield is the unknown token.
  Result<std::vector<Token>> encode(std::string_view text, EncodeOptions options) const;
  // Parses control tokens except where one would use a marked byte, and adds none.
  Result<std::vector<Token>> encode(const MarkedText& text) const;
  // How many tokens add_special puts after a text.
  size_t closing_tokens() const;

  // The highest id plus one.
  size_t size() const;
  // False for a gap in the ids, and out of range.
  bool has(Token token) const;
  bool is_control(Token token) const;
  // The bytes that a token decodes to, which may be part of a character; a control token's spelling;
  // empty if there is no such token. Points into the section.
  std::string_view piece(Token token) const;
  // Where tokens share a piece, an added token comes first and a fallback byte last.
  std::optional<Token> find(std::string_view added_token_or_piece) const;
  size_t max_piece_bytes() const;
  // Whether decoding drops a space at the start of a text.
  bool strips_leading_space() const;

 private:
  struct Parts;
  class Encoder;
  explicit Tokenizer(std::unique_ptr<const Parts> parts);

  std::unique_ptr<const Parts> parts_;
};

}  // namespace linnet
