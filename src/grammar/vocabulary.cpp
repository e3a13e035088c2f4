#include "grammar/vocabulary.h"

#include <algorithm>

#include "base/utf8.h"
#include "grammar/symbols.h"

namespace linnet {
namespace {

// A node's links have 24 bits. Real vocabularies come to a tenth of this.
constexpr size_t kMaxSpellings = (1 << 24) - 1;

// 0 if it is not plain.
size_t plain_length(std::string_view text) {
  const auto needs_escape = [](unsigned char byte) {
    return std::ranges::any_of(kEscapedCharacters,
                               [&](SymbolRange range) { return byte >= range.low && byte <= range.high; });
  };
  if (!is_valid_utf8(text) || std::ranges::any_of(text, needs_escape)) return 0;
  const size_t count = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  return count <= Vocabulary::kMaxPlainCharacters ? count : 0;
}

}  // namespace

Vocabulary::Vocabulary(std::span<const Entry> entries) {
  offsets_.reserve(entries.size() + 1);
  for (const auto& [text, is_control, ends_answer] : entries) {
    if (ends_answer) {
      end_tokens_.push_back(static_cast<Token>(size()));
    } else if (!text.empty() && text.size() < kMaxSpellingBytes &&
               text.find(kControlStart) == std::string_view::npos &&
               std::max(spellings_.size() + text.size(), size()) < kMaxSpellings) {
      if (is_control) spellings_ += kControlStart;
      spellings_ += text;
    }
    offsets_.push_back(spellings_.size());
  }
  spellings_.shrink_to_fit();

  plain_masks_.resize((kMaxPlainCharacters + 1) * mask_words());
  std::vector<Token> plain, others;
  for (Token token = 0; std::cmp_less(token, size()); ++token) {
    if (const size_t characters = plain_length(spelling(token))) {
      plain.push_back(token);
      plain_masks_[characters * mask_words() + token / 64] |= uint64_t{1} << token % 64;
    } else if (!spelling(token).empty()) {
      others.push_back(token);
    }
  }
  for (size_t i = mask_words(); i < plain_masks_.size(); ++i)
    plain_masks_[i] |= plain_masks_[i - mask_words()];
  plain_ = build_trie(std::move(plain));
  others_ = build_trie(std::move(others));
}

Vocabulary::Trie Vocabulary::build_trie(std::vector<Token> tokens) const {
  // Of two that are spelt alike, the later is the ordinary token and the earlier a fallback byte.
  std::ranges::sort(tokens, {}, [&](Token token) { return std::pair(spelling(token), -token); });
  Trie trie;
  std::vector<size_t> path;
  const auto leave_to = [&](size_t depth) {
    for (; path.size() > depth; path.pop_back()) trie[path.back()].next_sibling = trie.size();
  };
  std::string_view last;
  for (const Token token : tokens) {
    const std::string_view text = spelling(token);
    leave_to(std::min<size_t>(std::ranges::mismatch(text, last).in1 - text.begin(), text.size() - 1));
    while (path.size() < text.size()) {
      trie.push_back({static_cast<uint8_t>(text[path.size()]), 0, static_cast<uint8_t>(path.size()), 0});
      path.push_back(trie.size() - 1);
    }
    trie.back().token_plus_one = token + 1;
    last = text;
  }
  leave_to(0);
  trie.shrink_to_fit();
  return trie;
}

Vocabulary::Longest Vocabulary::longest_at_start(std::string_view bytes) const {
  Longest longest;
  size_t length = 0;
  for (const Trie* trie : {&plain_, &others_}) {
    size_t depth = 0;
    for (size_t at = 0; at < trie->size() && !(depth > 0 && (*trie)[at].depth + size_t{1} < depth);) {
      const Node node = (*trie)[at];
      if (node.depth == bytes.size()) {
        longest.could_grow = true;
        break;
      }
      if (node.byte != static_cast<uint8_t>(bytes[node.depth])) {
        if (node.depth < depth) break;
        at = node.next_sibling;
        continue;
      }
      depth = node.depth + 1;
      if (node.token_plus_one > 0 && depth > length) {
        length = depth;
        longest.token = static_cast<Token>(node.token_plus_one - 1);
      }
      ++at;
    }
  }
  return longest;
}

std::optional<Token> Vocabulary::find(std::string_view text) const {
  for (const std::string& bytes : {kControlStart + std::string(text), std::string(text)}) {
    const Token token = longest_at_start(bytes).token;
    if (token >= 0 && spelling(token).size() == bytes.size()) return token;
  }
  return std::nullopt;
}

size_t Vocabulary::bytes() const {
  return spellings_.size() + offsets_.size() * sizeof(uint32_t) +
         (plain_.size() + others_.size()) * sizeof(Node) + plain_masks_.size() * sizeof(uint64_t);
}

}  // namespace linnet
