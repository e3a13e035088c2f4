#include "grammar/matcher.h"

#include <algorithm>

#include "grammar/utf8_ranges.h"

namespace linnet {
namespace {

// With more positions than this after some plain text, trying each token is about as quick.
constexpr size_t kMaxPlainPositions = 64;

bool add_position(std::vector<Position>& set, Position position) {
  if (std::ranges::find(set, position) != set.end()) return true;
  if (set.size() == kMaxPlainPositions) return false;
  set.push_back(position);
  return true;
}

}  // namespace

Matcher::Matcher(const Automaton& automaton, const Vocabulary& vocabulary)
    : vocabulary_(vocabulary),
      classes_(automaton.byte_classes()),
      positions_(automaton),
      mask_(vocabulary.mask_words()),
      plain_bytes_(utf8_ranges(plain_characters())) {
  for (auto* set : {&level_, &next_level_, &partial_, &next_partial_}) set->reserve(kMaxPlainPositions);
}

size_t Matcher::bytes_for(const Automaton& automaton, const Vocabulary& vocabulary) {
  return sizeof(Matcher) + Positions::bytes_for(automaton) + vocabulary.mask_words() * sizeof(uint64_t);
}

template <typename Look>
auto Matcher::with_room(const Look& look) -> Result<decltype(look())> {
  for (int attempt = 0; attempt < 2; ++attempt) {
    auto found = look();
    if (!positions_.is_full()) return found;
    at_ = positions_.clear_except(at_);
    masked_at_ = kDeadEnd;
  }
  return fail(ErrorCode::kLimit, "the grammar reads this text in too many ways, or it is nested too deeply");
}

Status Matcher::restart() {
  at_ = kDeadEnd;
  LINNET_ASSIGN(at_, with_room([&] { return positions_.start(); }));
  return {};
}

Status Matcher::accept(Token token) {
  const std::string_view bytes = vocabulary_.spelling(token);
  LINNET_ASSIGN(const Position next, with_room([&] { return positions_.step(at_, bytes); }));
  if (next == kDeadEnd || bytes.empty())
    return fail(ErrorCode::kInvalidArgument, "the grammar does not allow token ", token, " here");
  at_ = next;
  return {};
}

// Leaves in `level` where one more plain character can lead. False if that is too many places, or if only
// some characters are allowed.
bool Matcher::step_plain_character(std::vector<Position>& level) {
  bool some_die = false;
  next_level_.clear();
  for (const ByteRanges& character : plain_bytes_) {
    partial_ = level;
    for (const auto [low, high] : character) {
      next_partial_.clear();
      for (const Position from : partial_) {
        for (Symbol byte = low; byte <= high; ++byte) {
          if (byte > low && classes_[byte] == classes_[byte - 1]) continue;
          const Position next = positions_.step(from, static_cast<uint8_t>(byte));
          some_die |= next == kDeadEnd;
          if (next != kDeadEnd && !add_position(next_partial_, next)) return false;
        }
      }
      partial_.swap(next_partial_);
    }
    for (const Position reached : partial_) {
      if (!add_position(next_level_, reached)) return false;
    }
    if (some_die && !next_level_.empty()) return false;
  }
  level.swap(next_level_);
  return true;
}

std::optional<size_t> Matcher::plain_reach() {
  level_.assign(1, at_);
  for (size_t length = 0; length < Vocabulary::kMaxPlainCharacters; ++length) {
    if (!step_plain_character(level_)) return std::nullopt;
    if (level_.empty()) return length;
    if (level_ == next_level_) break;  // Where it came from, and so for ever.
  }
  return Vocabulary::kMaxPlainCharacters;
}

void Matcher::allow_from(const Vocabulary::Trie& trie) {
  std::array<Position, Vocabulary::kMaxSpellingBytes + 1> path;
  path[0] = at_;
  for (size_t at = 0; at < trie.size();) {
    const Vocabulary::Node node = trie[at];
    const Position next = positions_.step(path[node.depth], static_cast<uint8_t>(node.byte));
    if (next == kDeadEnd) {
      at = node.next_sibling;
      continue;
    }
    path[node.depth + 1] = next;
    const uint32_t is_token = node.token_plus_one > 0, token = node.token_plus_one - is_token;
    mask_[token / 64] |= uint64_t{is_token} << token % 64;
    ++at;
  }
}

Result<TokenMask> Matcher::mask() {
  return with_room([&] {
    if (std::exchange(masked_at_, at_) == at_) return TokenMask(mask_);
    const std::optional<size_t> reach = plain_reach();
    std::ranges::copy(vocabulary_.plain_up_to(reach.value_or(0)), mask_.begin());
    if (!reach) allow_from(vocabulary_.plain());
    allow_from(vocabulary_.others());
    for (const Token end : vocabulary_.end_tokens()) mask_[end / 64] |= uint64_t{can_end()} << end % 64;
    return TokenMask(mask_);
  });
}

Result<std::optional<Token>> Matcher::forced_token() {
  return with_room([&]() -> std::optional<Token> {
    std::array<char, Vocabulary::kMaxSpellingBytes> bytes;
    size_t length = 0;
    Position at = at_;
    for (std::optional<uint8_t> byte; length < bytes.size() && (byte = positions_.forced_byte(at));) {
      bytes[length++] = static_cast<char>(*byte);
      at = positions_.step(at, *byte);
    }
    if (length == 0) return std::nullopt;
    const auto [token, could_grow] = vocabulary_.longest_at_start({bytes.data(), length});
    if (token < 0 || (could_grow && positions_.can_go_on(at))) return std::nullopt;
    return token;
  });
}

Matcher::Closing Matcher::closing_from(Position from, size_t limit) {
  Closing closing;
  std::array<char, Vocabulary::kMaxSpellingBytes> bytes;
  size_t length = 0;
  for (; closing.tokens <= limit; ++closing.tokens) {
    while (length < bytes.size() && from != kDeadEnd && !positions_.can_end(from)) {
      const uint8_t byte = positions_.closing_byte(from);
      bytes[length++] = static_cast<char>(byte);
      from = positions_.step(from, byte);
    }
    if (length == 0) break;
    const Token token = vocabulary_.longest_at_start({bytes.data(), length}).token;
    if (token < 0) return {SIZE_MAX, closing.first};
    if (closing.tokens == 0) closing.first = token;
    const size_t used = vocabulary_.spelling(token).size();
    length = std::copy(bytes.begin() + used, bytes.begin() + length, bytes.begin()) - bytes.begin();
  }
  return closing;
}

Result<std::optional<Token>> Matcher::closing_token() {
  return with_room([&] { return closing_from(at_, 0).first; });
}

Result<bool> Matcher::can_close_after(std::optional<Token> token, size_t limit) {
  Result<bool> can_close = with_room([&] {
    const Position next = token ? positions_.step(at_, vocabulary_.spelling(*token)) : at_;
    return positions_.distance(next) <= limit || closing_from(next, limit).tokens <= limit;
  });
  // A way too long to follow is no reason to fail, as the one from here is known to fit.
  return token && !can_close.ok() ? Result<bool>(false) : can_close;
}

}  // namespace linnet
