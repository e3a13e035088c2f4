#include "compiler/import/bpe_tables.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "base/utf8.h"
#include "compiler/import/token_spelling.h"
#include "text/tokenizer/merger.h"

// Text that ends up as one token goes through the same merges as that token's spelling does alone, since
// nothing outside it took part. So of all the merges that give a token, at most one ever applies, and
// encoding the spelling finds it. Vocabularies converted from ranks or scores list every way to cut a token
// in two, and lose half of their merges here. The same trial finds the few words that ignore_merges affects.
namespace linnet {
namespace {

using tokenizing::Merge;
using tokenizing::TokenKind;

uint64_t pair_key(Token left, Token right) {
  return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
}

class TableBuilder {
 public:
  explicit TableBuilder(const TokenizerSpec& spec) : spec_(spec), is_needed_(spec.bpe.merges.size()) {}

  BpeTables build() && {
    index_characters();
    index_merges();
    std::map<std::string_view, Token> words;
    for (Token id = 0; id < std::ssize(spec_.tokens); ++id) {
      if (!is_model_text(id)) continue;
      const bool reached = mark_last_merge(id);
      if (!reached && spec_.bpe.ignore_merges) words.emplace(spec_.tokens[id].spelling, id);
    }
    for (const auto& [word, id] : words) {
      tables_.words.push_back(word);
      tables_.word_ids.push_back(id);
    }
    lay_out_merges();
    return std::move(tables_);
  }

 private:
  bool is_model_text(Token id) const {
    return spec_.tokens[id].kind == TokenKind::kText && !spec_.tokens[id].spelling.empty();
  }

  // Whether the token can enter a word in place of characters that it does not spell.
  bool is_substitute(Token id) const {
    return id == spec_.bpe.unknown ||
           (spec_.bpe.byte_fallback && fallback_byte_of(spec_.tokens[id].spelling));
  }

  void index_characters() {
    tables_.fallback.resize(256);
    for (Token id = 0; id < std::ssize(spec_.tokens); ++id) {
      if (!is_model_text(id)) continue;
      const std::string& spelling = spec_.tokens[id].spelling;
      const Utf8Step first = decode_utf8(spelling);
      if (first.length == spelling.size()) alphabet_.emplace(first.code_point, id);
      const std::optional<uint8_t> byte = fallback_byte_of(spelling);
      if (byte && spec_.bpe.byte_fallback) tables_.fallback[*byte] = id + 1;
    }
    for (const auto& [point, id] : alphabet_) {
      tables_.alphabet.push_back(point);
      tables_.alphabet_ids.push_back(id);
    }
  }

  void index_merges() {
    merges_.reserve(spec_.bpe.merges.size());
    for (uint32_t rank = 0; rank < spec_.bpe.merges.size(); ++rank) {
      const auto [left, right, result] = spec_.bpe.merges[rank];
      if (!is_model_text(result)) continue;
      merges_[pair_key(left, right)] = {rank, result};
      // A token could then come from other text than its spelling, and the trial would prove nothing.
      if (is_substitute(left) || is_substitute(right)) keep_all_ = true;
    }
  }

  Merge find_merge(Token left, Token right) const {
    const auto found = merges_.find(pair_key(left, right));
    return found == merges_.end() ? Merge{} : found->second;
  }

  // Encodes the token's spelling, stopping one merge short of the token. Returns whether it gets there.
  bool mark_last_merge(Token id) {
    symbols_.clear();
    for (std::string_view rest = spec_.tokens[id].spelling; !rest.empty();) {
      const Utf8Step step = decode_utf8(rest);
      const auto found = alphabet_.find(step.code_point);
      if (found == alphabet_.end()) return false;
      symbols_.push_back(found->second);
      rest.remove_prefix(step.length);
    }
    merger_.run(symbols_, 0, [&](Token left, Token right) {
      const Merge merge = find_merge(left, right);
      return merge.result == id ? Merge{} : merge;
    });
    if (symbols_.size() != 2) return symbols_.size() == 1 && symbols_[0] == id;
    const Merge last = find_merge(symbols_[0], symbols_[1]);
    if (last.rank == Merge::kNoRank) return false;
    is_needed_[last.rank] = true;
    return true;
  }

  void lay_out_merges() {
    std::vector<std::pair<uint64_t, uint32_t>> kept;  // Pair and rank.
    for (const auto& [pair, merge] : merges_)
      if (keep_all_ || is_needed_[merge.rank]) kept.emplace_back(pair, merge.rank);
    std::sort(kept.begin(), kept.end());
    tables_.first_merge.resize(spec_.tokens.size() + 1);
    for (const auto& [pair, rank] : kept) {
      const auto [left, right, result] = spec_.bpe.merges[rank];
      ++tables_.first_merge[left + 1];
      tables_.rights.push_back(right);
      tables_.ranks.push_back(rank);
      tables_.results.push_back(result);
    }
    std::partial_sum(tables_.first_merge.begin(), tables_.first_merge.end(), tables_.first_merge.begin());
  }

  const TokenizerSpec& spec_;
  BpeTables tables_;
  std::map<char32_t, Token> alphabet_;
  std::unordered_map<uint64_t, Merge> merges_;
  std::vector<bool> is_needed_;  // By rank.
  bool keep_all_ = false;
  tokenizing::Merger merger_;
  std::vector<Token> symbols_;
};

}  // namespace

BpeTables build_bpe_tables(const TokenizerSpec& spec) {
  return TableBuilder(spec).build();
}

}  // namespace linnet
