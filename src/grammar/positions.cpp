#include "grammar/positions.h"

#include <algorithm>
#include <bit>

#include "base/mix.h"

namespace linnet {
namespace {

size_t index_size(size_t entries) {
  return std::bit_ceil(2 * entries);
}

// Where any of several bytes would close as soon, the one that reads best and that every vocabulary has.
size_t closing_rank(uint8_t byte) {
  const bool is_word = (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z');
  return (is_word ? 0 : byte >= ' ' && byte < 0x7F ? 256 : 512) + byte;
}

}  // namespace

Positions::Limits::Limits(const Automaton& automaton)
    : sets(std::min<size_t>(4096 + automaton.size(), kNotTaken)),
      frames(4 * (4096 + automaton.size())),
      members(4 * frames) {}

size_t Positions::bytes_for(const Automaton& automaton) {
  const Limits limits(automaton);
  return limits.sets * sizeof(Set) + limits.frames * sizeof(Frame) +
         (limits.sets * automaton.class_count() + index_size(limits.sets)) * sizeof(Position) +
         (limits.members + limits.frames + index_size(limits.frames)) * sizeof(uint32_t);
}

Positions::Positions(const Automaton& automaton)
    : automaton_(automaton),
      classes_(automaton.byte_classes()),
      class_count_(automaton.class_count()),
      limits_(automaton),
      frame_index_(index_size(limits_.frames)),
      set_index_(index_size(limits_.sets)) {
  steps_.reserve(limits_.sets * class_count_);
  sets_.reserve(limits_.sets);
  frames_.reserve(limits_.frames);
  members_.reserve(limits_.members);
  pending_.reserve(limits_.frames);
  frames_.emplace_back();
  forget_steps();
}

void Positions::forget_steps() {
  steps_.assign(class_count_, kDeadEnd);
  sets_.assign(1, {});
  std::ranges::fill(set_index_, kDeadEnd);
  std::ranges::fill(frame_index_, kNoFrame);
  for (uint32_t id = 1; id < frames_.size(); ++id)
    index_entry(frames_[id].state, frames_[id].count, frames_[id].caller) = id;
  for (Frame& one : frames_) one.seen = 0;
  round_ = 1;
  is_full_ = false;
}

uint32_t& Positions::index_entry(uint32_t state, uint32_t count, uint32_t caller) {
  size_t slot = mix_bits(mix_bits(uint64_t{state} << 32 | caller) + count);
  for (; frame_index_[slot &= frame_index_.size() - 1] != kNoFrame; ++slot) {
    const Frame& known = frames_[frame_index_[slot]];
    if (known.state == state && known.count == count && known.caller == caller) break;
  }
  return frame_index_[slot];
}

uint32_t Positions::frame(uint32_t state, uint32_t count, uint32_t caller) {
  uint32_t& entry = index_entry(state, count, caller);
  if (entry != kNoFrame) return entry;
  is_full_ |= frames_.size() == limits_.frames;
  if (is_full_) return kNoFrame;
  const Automaton::State& own = automaton_.state(state);
  uint64_t distance = own.distance;
  if (own.counts && count > 0) {
    distance = uint64_t{own.least - std::min(own.least, count)} *
               automaton_.state(automaton_.calls(state)[0].start).distance;
  }
  frames_.push_back({state, count, caller, clamped_distance(distance + frames_[caller].distance)});
  return entry = frames_.size() - 1;
}

void Positions::visit(uint32_t frame) {
  if (std::exchange(frames_[frame].seen, round_) != round_) pending_.push_back(frame);
}

void Positions::expand(uint32_t id) {
  const Frame at = frames_[id];
  const Automaton::State& state = automaton_.state(at.state);
  if (state.counts ? at.count >= state.least : state.accepts) visit(at.caller);
  if (state.counts && at.count == state.most) return;
  // With no upper limit, all counts from the least are alike.
  const uint32_t count = state.most == Automaton::kEndless ? std::min(at.count + 1, state.least)
                         : state.counts                    ? at.count + 1
                                                           : 0;
  for (const auto [start, target] : automaton_.calls(at.state)) {
    // A rule's last call returns straight to its caller, so that right recursion needs no stack.
    const bool is_last = automaton_.reads(target).empty() && automaton_.calls(target).empty();
    visit(frame(start, 0, is_last ? at.caller : frame(target, count, at.caller)));
  }
}

Position Positions::close() {
  Set set = {static_cast<uint32_t>(members_.size())};
  while (!pending_.empty()) {
    const uint32_t id = pending_.back();
    pending_.pop_back();
    set.distance = std::min(set.distance, frames_[id].distance);
    if (id == kNoFrame) continue;
    expand(id);
    if (automaton_.reads(frames_[id].state).empty()) continue;
    is_full_ |= members_.size() == limits_.members;
    if (!is_full_) members_.push_back(id);
  }
  ++round_;
  set.count = members_.size() - set.first;
  std::sort(members_.begin() + set.first, members_.end());
  return is_full_ || set.distance == Automaton::kEndless ? kDeadEnd : name(set);
}

Position Positions::name(const Set& set) {
  const auto own = std::span(members_).subspan(set.first);
  size_t slot = mix_bits(set.distance);
  for (const uint32_t member : own) slot = mix_bits(slot + member);
  for (; set_index_[slot &= set_index_.size() - 1] != kDeadEnd; ++slot) {
    const Position known = set_index_[slot];
    if (distance(known) != set.distance || !std::ranges::equal(members(known), own)) continue;
    members_.resize(set.first);
    return known;
  }
  is_full_ = sets_.size() == limits_.sets;
  if (is_full_) return kDeadEnd;
  sets_.push_back(set);
  steps_.resize(steps_.size() + class_count_, kNotTaken);
  return set_index_[slot] = sets_.size() - 1;
}

Position Positions::start() {
  visit(frame(automaton_.start(), 0, kNoFrame));
  return close();
}

Position Positions::take_step(Position from, uint8_t byte) {
  if (is_full_) return kDeadEnd;
  // Neighbouring classes that these states do not tell apart take the same step.
  uint8_t low = 0, high = UINT8_MAX;
  for (const uint32_t member : members(from)) {
    for (const Automaton::Read& read : automaton_.reads(frames_[member].state)) {
      if (byte < read.low) {
        high = std::min<uint8_t>(high, read.low - 1);
      } else if (byte > read.high) {
        low = std::max<uint8_t>(low, read.high + 1);
      } else {
        low = std::max(low, read.low);
        high = std::min(high, read.high);
        visit(frame(read.target, 0, frames_[member].caller));
      }
    }
  }
  const Position next = close();
  const auto row = steps_.begin() + from * class_count_;
  if (!is_full_) std::fill(row + classes_[low], row + classes_[high] + 1, next);
  return next;
}

Position Positions::step(Position from, std::string_view bytes) {
  for (const char byte : bytes) from = step(from, static_cast<uint8_t>(byte));
  return from;
}

uint8_t Positions::closing_byte(Position at) const {
  std::pair<uint64_t, size_t> best = {UINT64_MAX, 0};  // The distance after a byte, and its rank.
  for (const uint32_t member : members(at)) {
    for (const auto [low, high, target] : automaton_.reads(frames_[member].state)) {
      const uint64_t after = automaton_.state(target).distance + frames_[frames_[member].caller].distance;
      for (const uint8_t liked : {'0', 'a', ' '})
        best = std::min(best, {after, closing_rank(std::clamp(liked, low, high))});
    }
  }
  return best.second % 256;
}

std::optional<uint8_t> Positions::forced_byte(Position at) const {
  if (can_end(at)) return std::nullopt;
  std::optional<uint8_t> only;
  for (const uint32_t member : members(at)) {
    for (const Automaton::Read& read : automaton_.reads(frames_[member].state)) {
      if (read.low != read.high || only.value_or(read.low) != read.low) return std::nullopt;
      only = read.low;
    }
  }
  return only;
}

Position Positions::clear_except(Position kept) {
  // A caller is older than its callee. So one walk back marks what is kept, and one walk on moves it down.
  Set set = sets_[kept];
  ++round_;
  for (const uint32_t member : members(kept)) frames_[member].seen = round_;
  for (size_t id = frames_.size(); id-- > 1;) {
    if (frames_[id].seen == round_) frames_[frames_[id].caller].seen = round_;
  }
  std::vector<uint32_t>& moved_to = pending_;
  moved_to.assign(frames_.size(), kNoFrame);
  uint32_t count = 1;
  for (size_t id = 1; id < frames_.size(); ++id) {
    if (frames_[id].seen != round_) continue;
    frames_[count] = frames_[id];
    frames_[count].caller = moved_to[frames_[count].caller];
    moved_to[id] = count++;
  }
  for (uint32_t i = 0; i < set.count; ++i) members_[i] = moved_to[members_[set.first + i]];
  set.first = 0;
  moved_to.clear();
  members_.resize(set.count);
  frames_.resize(count);
  forget_steps();
  return kept == kDeadEnd ? kDeadEnd : name(set);
}

}  // namespace linnet
