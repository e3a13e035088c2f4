#include "grammar/dfa.h"

#include <algorithm>

#include "base/utf8.h"

namespace linnet {

Error too_many_states() {
  return fail(ErrorCode::kLimit, "it needs more than ", kMaxGrammarStates,
              " states, or too much work to find them");
}

const Dfa::State* Dfa::after(const State& state, Symbol symbol) const {
  const auto edge = std::ranges::lower_bound(state.edges, symbol, {}, &Edge::high);
  return edge == state.edges.end() || edge->low > symbol ? nullptr : &states[edge->target];
}

Result<Dfa> intersection(const Dfa& a, const Dfa& b) {
  using Pair = std::pair<uint32_t, uint32_t>;
  size_t work = a.work;
  Result<Dfa> both = explore(Pair(), [&](const Pair& at, const auto& edge) {
    const Dfa::State &ours = a.states[at.first], &theirs = b.states[at.second];
    work += 1 + ours.edges.size() + theirs.edges.size();
    if (work > kMaxGrammarWork) return false;
    for (auto i = ours.edges.begin(), j = theirs.edges.begin();
         i != ours.edges.end() && j != theirs.edges.end(); ++(i->high < j->high ? i : j)) {
      const Symbol low = std::max(i->low, j->low), high = std::min(i->high, j->high);
      if (low <= high) edge(low, high, Pair(i->target, j->target));
    }
    return ours.accepts && theirs.accepts;
  });
  if (work > kMaxGrammarWork) return too_many_states();
  if (both.ok()) both->work = work;
  return both;
}

Dfa complement(Dfa dfa) {
  const auto sink = static_cast<uint32_t>(dfa.states.size());
  dfa.states.emplace_back();
  for (Dfa::State& state : dfa.states) {
    SymbolSet read;
    for (const Dfa::Edge& edge : state.edges) read.push_back({edge.low, edge.high});
    for (const auto [low, high] : other_characters(read)) state.edges.push_back({low, high, sink});
    std::ranges::sort(state.edges, {}, &Dfa::Edge::low);
    state.accepts = !state.accepts;
  }
  return dfa;
}

Dfa up_to_first_match(Dfa dfa) {
  for (Dfa::State& state : dfa.states) {
    if (state.accepts) state.edges.clear();
  }
  return dfa;
}

Dfa short_of_a_match(Dfa dfa) {
  dfa = up_to_first_match(std::move(dfa));
  for (Dfa::State& state : dfa.states) state.accepts = !state.accepts;
  return dfa;
}

Result<Dfa> with_length(const Dfa& dfa, size_t least, size_t most) {
  using Place = std::pair<uint32_t, size_t>;  // A state, and the length while it matters.
  return explore(Place(), [&](const Place& at, const auto& edge) {
    const auto [state, length] = at;
    const size_t next = most == kUnbounded ? std::min(length + 1, least) : length + 1;
    if (length < most) {
      for (const Dfa::Edge& one : dfa.states[state].edges) edge(one.low, one.high, Place(one.target, next));
    }
    return dfa.states[state].accepts && length >= least;
  });
}

bool accepts(const Dfa& dfa, std::string_view text) {
  const Dfa::State* state = dfa.states.data();
  while (state && !text.empty()) state = dfa.after(*state, take_character(text));
  return state && state->accepts;
}

bool accepts_nothing(const Dfa& dfa) {
  return std::ranges::none_of(dfa.states, &Dfa::State::accepts);
}

Dfa dfa_of_texts(std::span<const std::string> texts) {
  std::vector<std::string_view> sorted(texts.begin(), texts.end());
  std::ranges::sort(sorted);
  Dfa dfa = {{Dfa::State()}};
  for (std::string_view text : sorted) {
    uint32_t state = 0;
    while (!text.empty()) {
      const Symbol letter = take_character(text);
      std::vector<Dfa::Edge>& edges = dfa.states[state].edges;
      if (edges.empty() || edges.back().low != letter)
        edges.push_back({letter, letter, static_cast<uint32_t>(dfa.states.size())});
      state = edges.back().target;
      if (state == dfa.states.size()) dfa.states.emplace_back();
    }
    dfa.states[state].accepts = true;
  }
  return dfa;
}

}  // namespace linnet
