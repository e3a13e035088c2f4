#include "engine/sequence.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/mix.h"
#include "kernels/cache_layout.h"

namespace linnet {
namespace {

uint64_t hash_tokens(uint64_t hash, std::span<const Token> tokens) {
  for (const Token token : tokens) hash = mix_bits(hash ^ static_cast<uint32_t>(token));
  return hash;
}

}  // namespace

// Where there is no turn to drop, tokens go this many at a time.
size_t Sequence::step(size_t keep) const {
  return std::clamp<size_t>((context_ - keep) / 4, 1, kTileTokens);
}

void Sequence::count_as_dropped(std::span<const Token> tokens) {
  dropped_.count += tokens.size();
  dropped_.hash = hash_tokens(dropped_.hash, tokens);
}

Result<Sequence::Change> Sequence::assign(const Prompt& prompt, size_t outputs) {
  const std::span<const Token> all = prompt.tokens;
  const size_t keep = prompt.keep;
  size_t before = 0, drop = 0;  // Tokens that were dropped already, and all that are to be.
  if (all.size() > context_) {
    const auto too_long = [&](const auto&... reason) {
      return fail(ErrorCode::kContextFull, "the prompt has ", all.size(), " tokens, and the context holds ",
                  context_, reason...);
    };
    if (!rolls_) return too_long();
    const size_t last = std::max<size_t>(outputs, 1);
    const size_t essential =
        keep + std::max(last, prompt.turns.empty() ? 0 : all.size() - prompt.turns.back());
    if (essential > context_) return too_long("; rolling must keep ", essential, " of them");
    const size_t least = all.size() - context_, most = all.size() - essential;
    if (dropped_.after == keep && dropped_.count <= most &&
        hash_tokens(0, all.subspan(keep, dropped_.count)) == dropped_.hash)
      before = dropped_.count;
    drop = prompt.turns.empty()
               ? std::max(before, round_up(least, step(keep)))
               : *std::ranges::lower_bound(prompt.turns, keep + std::max(before, least)) - keep;
    drop = std::min(drop, most);
  }

  size_t shared = common_start(all, tokens_);
  if (before > 0 && shared >= keep) {
    shared = keep + common_start(all.subspan(keep + before), tokens().subspan(keep));
  } else if (dropped_.count > 0 || (dropped_.forgotten > 0 && dropped_.after != keep)) {
    shared = std::min(shared, dropped_.after);  // The rest has seen text that this prompt lacks.
  }
  dropped_ = {keep, before, before > 0 ? dropped_.hash : 0, shared > dropped_.after ? dropped_.forgotten : 0};
  const std::span<const Token> start = all.first(std::min(keep, all.size()));
  count_as_dropped(all.subspan(start.size() + before, drop - before));
  tokens_.assign(start.begin(), start.end());
  tokens_.insert(tokens_.end(), all.begin() + start.size() + drop, all.end());
  turns_ = prompt.turns;
  return Change{std::min(shared, all.size() - before - outputs), drop - before};
}

size_t Sequence::append(Token token) {
  size_t drop = 0;
  if (size() == context_) {
    const size_t keep = dropped_.after, first = keep + dropped_.count;
    const auto turn = std::ranges::upper_bound(turns_, first);
    drop = turn != turns_.end() ? *turn - first : step(keep);
    count_as_dropped(tokens().subspan(keep, drop));
    tokens_.erase(tokens_.begin() + keep, tokens_.begin() + keep + drop);
  }
  tokens_.push_back(token);
  return drop;
}

void Sequence::rewind(size_t count) {
  if (count <= dropped_.after + dropped_.count) {
    count = std::min(count, dropped_.after);
    dropped_ = {dropped_.after};
  }
  tokens_.resize(std::min(size(), count - dropped_.count));
}

void Sequence::restore(std::span<const Token> tokens, const Dropped& dropped) {
  tokens_.assign(tokens.begin(), tokens.end());
  dropped_ = dropped;
}

}  // namespace linnet
