#pragma once

#include <map>
#include <span>

#include "base/result.h"
#include "grammar/symbols.h"

namespace linnet {

inline constexpr size_t kMaxGrammarStates = 200'000, kMaxGrammarEdges = 2'000'000;
// In steps of some tens of nanoseconds.
inline constexpr size_t kMaxGrammarWork = 20'000'000;

inline constexpr size_t kUnbounded = SIZE_MAX;

Error too_many_states();

// A finite automaton. It starts in state 0, and no two edges of a state share a symbol.
struct Dfa {
  struct Edge {
    Symbol low, high;
    uint32_t target;
  };
  struct State {
    std::vector<Edge> edges;  // In order.
    bool accepts = false;
  };

  // Null if it has no such edge.
  const State* after(const State& state, Symbol symbol) const;

  std::vector<State> states;
  size_t work = 0;  // That went into it.
};

// Builds the automaton of the keys that can be reached from `start`. visit(key, edge) calls edge(low, high,
// next key) for the key's edges, in order, and returns whether it accepts.
template <typename Key, typename Visit>
Result<Dfa> explore(const Key& start, const Visit& visit) {
  std::map<Key, uint32_t> ids = {{start, 0}};
  std::vector<const Key*> keys = {&ids.begin()->first};
  Dfa dfa;
  size_t edge_count = 0;
  while (dfa.states.size() < keys.size()) {
    std::vector<Dfa::Edge> edges;
    const bool accepts = visit(*keys[dfa.states.size()], [&](Symbol low, Symbol high, const Key& next) {
      const auto [found, is_new] = ids.try_emplace(next, keys.size());
      if (is_new) keys.push_back(&found->first);
      if (!edges.empty() && edges.back().target == found->second && edges.back().high + 1 == low) {
        edges.back().high = high;
      } else {
        edges.push_back({low, high, found->second});
      }
    });
    edge_count += edges.size();
    if (keys.size() > kMaxGrammarStates || edge_count > kMaxGrammarEdges) return too_many_states();
    dfa.states.push_back({std::move(edges), accepts});
  }
  dfa.work = dfa.states.size() + edge_count;
  return dfa;
}

Result<Dfa> intersection(const Dfa& a, const Dfa& b);
// Every other string of characters.
Dfa complement(Dfa dfa);
// Its strings that do not start with another of them.
Dfa up_to_first_match(Dfa dfa);
// The strings that it can read, and of which it accepts no start.
Dfa short_of_a_match(Dfa dfa);
// Its strings of so many symbols.
Result<Dfa> with_length(const Dfa& dfa, size_t least, size_t most);
bool accepts_nothing(const Dfa& dfa);
// The texts of these two are valid UTF-8.
bool accepts(const Dfa& dfa, std::string_view text);
Dfa dfa_of_texts(std::span<const std::string> texts);

}  // namespace linnet
