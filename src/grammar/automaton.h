#pragma once

#include <array>

#include "grammar/rules.h"

namespace linnet {

// Rules as one table of states that read bytes and call each other. Every way through it can be finished.
// Immutable.
class Automaton {
 public:
  static constexpr uint32_t kEndless = UINT32_MAX;

  struct Read {
    uint8_t low, high;
    uint32_t target;
  };
  struct Call {
    uint32_t start, target;
  };
  struct State {
    uint32_t first_read = 0, first_call = 0;
    uint32_t distance = kEndless;  // The fewest bytes to its rule's end.
    // A state that counts has one call, back to itself. It accepts after `least` of them.
    uint32_t least = 0, most = 0;
    bool accepts = false, counts = false;
  };

  // Refuses left recursion, and a grammar that no text matches.
  static Result<Automaton> build(Rules rules, RuleId root);

  uint32_t start() const { return start_; }
  size_t size() const { return states_.size() - 1; }
  const State& state(uint32_t id) const { return states_[id]; }
  std::span<const Read> reads(uint32_t id) const {
    return std::span(reads_).first(states_[id + 1].first_read).subspan(states_[id].first_read);
  }
  std::span<const Call> calls(uint32_t id) const {
    return std::span(calls_).first(states_[id + 1].first_call).subspan(states_[id].first_call);
  }

  // No state tells the bytes of one class apart. Each class is a run of values.
  const std::array<uint8_t, 256>& byte_classes() const { return byte_classes_; }
  size_t class_count() const { return byte_classes_.back() + size_t{1}; }
  size_t bytes() const;

 private:
  Status lay_out(Rules& rules, std::vector<uint32_t>& starts);
  void measure_distances();
  void cut_dead_ends();
  // A state that can call itself before it reads, if there is one.
  std::optional<uint32_t> find_left_recursion() const;
  void find_byte_classes();

  std::vector<State> states_;  // And one more, where the last one's edges end.
  std::vector<Read> reads_;
  std::vector<Call> calls_;
  std::array<uint8_t, 256> byte_classes_{};
  uint32_t start_ = 0;
};

// Distances stop growing here, far past any answer's length.
constexpr uint32_t clamped_distance(uint64_t bytes) {
  return std::min<uint64_t>(bytes, 1 << 30);
}

}  // namespace linnet
