#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// What the writer and the reader of a tokenizer section agree on. The values of the enums are stored in
// model files; docs/tokenizer.md gives the layout.
namespace linnet::tokenizing {

inline constexpr uint32_t kSectionVersion = 1;
inline constexpr uint32_t kBpeModel = 0, kWordPieceModel = 1;

inline constexpr size_t kMaxTokens = size_t{1} << 22;
inline constexpr size_t kMaxStringBytes = 4096;  // A piece, a spelling, a pattern or a replacement.
inline constexpr size_t kMaxSteps = 16;          // In the normalizer, and again in the pre-tokenizer.
inline constexpr size_t kArrayPadding = 8;       // Lets any element be read with one 64-bit load.

enum class TokenKind : uint8_t { kAbsent, kText, kControl };

enum AddedTokenFlag : uint32_t {
  kTakesSpaceBefore = 1,
  kTakesSpaceAfter = 2,
  kSingleWord = 4,  // Does not match next to a letter, digit or underscore.
};

struct NormalizerStep {
  enum Kind { kNfc, kNfd, kNfkc, kNfkd, kLowercase, kStripLeft, kStripRight, kPrepend, kReplace };

  Kind kind;
  std::string text;     // What kPrepend and kReplace put in.
  std::string pattern;  // What kReplace takes out, in PCRE2's syntax.
};

struct PreTokenizerStep {
  enum Kind {
    kSplit,
    kMarkSpaces,  // Turns each space into a marker, and may put one in front if none is there.
    kMapBytes,    // Turns each byte into its printable stand-in.
  };
  // What becomes of the matches of a split.
  enum Behavior { kIsolated, kRemoved, kMergedWithPrevious, kMergedWithNext, kContiguous };
  // Which fragments get a marker in front.
  enum Prepend { kNever, kFirst, kAlways };

  Kind kind;
  std::string text;  // The pattern of kSplit, in PCRE2's syntax, or the marker of kMarkSpaces.
  Behavior behavior = kIsolated;
  bool invert = false;
  Prepend prepend = kNever;
};

}  // namespace linnet::tokenizing
