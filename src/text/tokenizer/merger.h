#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "text/token.h"

namespace linnet::tokenizing {

struct Merge {
  static constexpr uint32_t kNoRank = UINT32_MAX;

  uint32_t rank = kNoRank;  // Lower goes first. kNoRank: the pair does not merge.
  Token result = 0;
};

// The byte-pair algorithm, in O(n log n), with working memory that is kept from word to word.
class Merger {
 public:
  static constexpr size_t kMaxSymbols = INT32_MAX;

  // Merges neighbours in tokens[begin...], lowest rank first and leftmost in a tie, until no pair merges.
  // `find_merge(left, right)` returns a Merge.
  template <typename FindMerge>
  void run(std::vector<Token>& tokens, size_t begin, const FindMerge& find_merge) {
    const auto count = static_cast<int32_t>(tokens.size() - begin);
    if (count < 2) return;
    symbols_.clear();
    for (int32_t i = 0; i < count; ++i) symbols_.push_back({tokens[begin + i], i - 1, i + 1, {}});

    const auto pair_with_next = [&](int32_t at) {
      Symbol& symbol = symbols_[at];
      symbol.merge = symbol.next < count ? find_merge(symbol.token, symbols_[symbol.next].token) : Merge{};
      if (symbol.merge.rank == Merge::kNoRank) return;
      queue_.push_back(uint64_t{symbol.merge.rank} << 32 | static_cast<uint32_t>(at));
      std::push_heap(queue_.begin(), queue_.end(), std::greater());
    };
    for (int32_t i = 0; i < count; ++i) pair_with_next(i);

    while (!queue_.empty()) {
      std::pop_heap(queue_.begin(), queue_.end(), std::greater());
      const uint64_t entry = queue_.back();
      queue_.pop_back();
      const auto at = static_cast<int32_t>(entry);
      Symbol& left = symbols_[at];
      if (left.merge.rank != entry >> 32) continue;  // One of the pair has merged since.
      Symbol& right = symbols_[left.next];
      right.merge = {};
      left.token = left.merge.result;
      left.next = right.next;
      if (left.next < count) symbols_[left.next].previous = at;
      if (left.previous >= 0) pair_with_next(left.previous);
      pair_with_next(at);
    }

    tokens.resize(begin);
    for (int32_t at = 0; at < count; at = symbols_[at].next) tokens.push_back(symbols_[at].token);
  }

 private:
  struct Symbol {
    Token token;
    int32_t previous, next;
    Merge merge;  // With the next symbol.
  };

  std::vector<Symbol> symbols_;
  std::vector<uint64_t> queue_;  // A min-heap of rank << 32 | position.
};

}  // namespace linnet::tokenizing
