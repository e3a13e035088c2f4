#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "text/token.h"
#include "text/tokenizer/schema.h"

namespace linnet {

// A tokenizer, whatever file it came from. Text goes through added tokens, the normalizer, the normalized
// added tokens, the pre-tokenizer and the model. Decoding has been worked into the pieces.
struct TokenizerSpec {
  struct Entry {
    tokenizing::TokenKind kind = tokenizing::TokenKind::kAbsent;
    std::string spelling;  // As the model sees it after pre-tokenising. Empty if the token is only added.
    std::string piece;     // The bytes that it decodes to.
  };

  struct Added {
    Token id;
    std::string content;
    uint32_t flags = 0;       // Of tokenizing::AddedTokenFlag.
    bool normalized = false;  // Is itself normalised, and looked for in normalised text.
  };

  struct Bpe {
    struct Merge {
      Token left, right, result;  // The result is spelled as the other two, joined.
    };

    std::vector<Merge> merges;  // By rank. Of two for the same pair, the later counts.
    std::optional<Token> unknown;
    bool fuse_unknown = false;   // A run of unknown characters is one token.
    bool byte_fallback = false;  // An unknown character becomes tokens spelled like <0xE2>.
    bool ignore_merges = false;  // A word that is a token's spelling is that token.
  };

  struct WordPiece {
    Token unknown;
    std::string prefix = "##";      // Begins the spelling of a piece that continues a word.
    uint32_t max_characters = 100;  // A longer word is unknown.
  };

  std::vector<Entry> tokens;  // By id.
  std::vector<Added> added;
  std::vector<tokenizing::NormalizerStep> normalizer;
  std::vector<tokenizing::PreTokenizerStep> pre_tokenizer;
  Bpe bpe;
  std::optional<WordPiece> word_piece;         // In place of `bpe`.
  std::vector<Token> before_text, after_text;  // What EncodeOptions::add_special adds.
  bool strips_leading_space = false;
};

// The section that Tokenizer::load reads, checked to load. The same spec gives the same bytes.
Result<std::vector<uint8_t>> serialize_tokenizer(const TokenizerSpec& spec);

}  // namespace linnet
