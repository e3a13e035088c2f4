#pragma once

#include "grammar/automaton.h"

namespace linnet {

// Where a text has got to in a grammar: every state, with its stack of callers, that could read the next
// byte.
using Position = uint16_t;
inline constexpr Position kDeadEnd = 0;

// The positions met so far and the steps between them, so that a step is mostly one look-up. It has a fixed
// size, and allocates nothing once it is made.
class Positions {
 public:
  // The automaton must outlive it.
  explicit Positions(const Automaton& automaton);
  static size_t bytes_for(const Automaton& automaton);

  Position start();
  Position step(Position from, uint8_t byte) {
    const Position next = steps_[from * class_count_ + classes_[byte]];
    return next != kNotTaken ? next : take_step(from, byte);
  }
  Position step(Position from, std::string_view bytes);

  bool can_end(Position at) const { return distance(at) == 0; }
  bool can_go_on(Position at) const { return sets_[at].count > 0; }
  // The fewest bytes to the grammar's end.
  uint32_t distance(Position at) const { return sets_[at].distance; }
  // The first of them. It depends only on the text so far. `at` cannot end.
  uint8_t closing_byte(Position at) const;
  // The only thing that can come next, if it is a byte.
  std::optional<uint8_t> forced_byte(Position at) const;

  // Once it is full, steps that it does not know lead to kDeadEnd.
  bool is_full() const { return is_full_; }
  // Forgets all but one position, and returns that one's new name.
  Position clear_except(Position kept);

 private:
  static constexpr Position kNotTaken = UINT16_MAX;
  static constexpr uint32_t kNoFrame = 0;

  // A state and the stack below it. Equal frames are one.
  struct Frame {
    uint32_t state = 0, count = 0, caller = kNoFrame;
    uint32_t distance = 0;  // To the end of the whole grammar.
    uint32_t seen = 0;
  };
  struct Set {
    uint32_t first = 0, count = 0;  // In members_.
    uint32_t distance = Automaton::kEndless;
  };
  struct Limits {
    explicit Limits(const Automaton& automaton);
    size_t sets, frames, members;
  };

  std::span<const uint32_t> members(Position at) const {
    return std::span(members_).subspan(sets_[at].first, sets_[at].count);
  }
  // Where frame_index_ has this frame, or would have it.
  uint32_t& index_entry(uint32_t state, uint32_t count, uint32_t caller);
  uint32_t frame(uint32_t state, uint32_t count, uint32_t caller);
  void visit(uint32_t frame);
  void expand(uint32_t id);
  // Of all that has been visited since the last call.
  Position close();
  // Names the set at the end of members_.
  Position name(const Set& set);
  Position take_step(Position from, uint8_t byte);
  // Leaves the frames and members, and no position but kDeadEnd.
  void forget_steps();

  const Automaton& automaton_;
  const std::array<uint8_t, 256> classes_;
  const size_t class_count_;
  const Limits limits_;
  std::vector<Position> steps_;  // [position][class]
  std::vector<Set> sets_;
  std::vector<Frame> frames_;
  std::vector<uint32_t> members_, pending_;
  std::vector<uint32_t> frame_index_;  // Open addressing, as is the next.
  std::vector<Position> set_index_;
  uint32_t round_ = 1;
  bool is_full_ = false;
};

}  // namespace linnet
