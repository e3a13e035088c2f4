#include "grammar/automaton.h"

#include <algorithm>
#include <queue>

#include "grammar/utf8_ranges.h"

namespace linnet {
namespace {

Result<Dfa> utf8_dfa(const SymbolSet& characters) {
  Expression bytes;
  bytes.any_of({});
  for (const ByteRanges& character : utf8_ranges(characters)) {
    bytes.otherwise();
    for (const auto [low, high] : character) bytes.any_of({{kFirstByte + low, kFirstByte + high}});
  }
  return bytes.finish();
}

}  // namespace

Result<Automaton> Automaton::build(Rules rules, RuleId root) {
  Automaton automaton;
  std::vector<uint32_t> starts;
  LINNET_TRY(automaton.lay_out(rules, starts));
  automaton.start_ = starts[root];
  automaton.measure_distances();
  if (const auto state = automaton.find_left_recursion()) {
    const RuleId rule = std::ranges::upper_bound(starts, *state) - starts.begin() - 1;
    return fail(ErrorCode::kUnsupported, rules[rule].name.empty() ? "a rule" : rules[rule].name,
                " leads back to itself before any text (left recursion)");
  }
  for (RuleId rule = 0; rule < rules.size(); ++rule) {
    if (rules[rule].must_match && automaton.state(starts[rule]).distance == kEndless)
      return fail(ErrorCode::kInvalidArgument, "nothing can match ", rules[rule].name);
  }
  if (automaton.state(automaton.start_).distance == kEndless)
    return fail(ErrorCode::kInvalidArgument, "nothing can match it");
  automaton.cut_dead_ends();
  automaton.find_byte_classes();
  return automaton;
}

// Characters past ASCII become calls of rules for their UTF-8, which are added on the way.
Status Automaton::lay_out(Rules& rules, std::vector<uint32_t>& starts) {
  std::map<SymbolSet, RuleId> utf8_rules;
  for (RuleId rule = 0; rule < rules.size() && rules.status().ok(); ++rule) {
    const uint32_t base = starts.emplace_back(states_.size());
    const auto add_state = [&]() -> State& {
      return states_.emplace_back(
          State{static_cast<uint32_t>(reads_.size()), static_cast<uint32_t>(calls_.size())});
    };
    if (const auto repeat = rules[rule].repeat) {
      State& state = add_state();
      state.counts = true;
      state.least = clamped_distance(repeat->least);
      state.most = std::min<size_t>(repeat->most, kEndless);
      state.accepts = state.least == 0;
      calls_.push_back({repeat->item, base});
    } else if (rules[rule].body.states.empty()) {
      add_state();
    }
    for (size_t index = 0; index < rules[rule].body.states.size(); ++index) {
      add_state().accepts = rules[rule].body.states[index].accepts;
      std::map<uint32_t, SymbolSet> wide;
      for (const auto [low, high, target] : rules[rule].body.states[index].edges) {
        const auto add_read = [&, to = base + target](Symbol from, Symbol last) {
          reads_.push_back({static_cast<uint8_t>(from), static_cast<uint8_t>(last), to});
        };
        if (low < 0x80) add_read(low, std::min<Symbol>(high, 0x7F));
        if (low <= kLastCharacter && high >= 0x80)
          wide[base + target].push_back({std::max<Symbol>(low, 0x80), std::min(high, kLastCharacter)});
        if (low < kFirstCall && high >= kFirstByte)
          add_read(std::max(low, kFirstByte) - kFirstByte, std::min(high, kFirstCall - 1) - kFirstByte);
        for (Symbol call = std::max(low, kFirstCall); call <= high; ++call)
          calls_.push_back({call - kFirstCall, base + target});
      }
      for (const auto& [target, characters] : wide) {
        const auto [found, is_new] = utf8_rules.try_emplace(characters);
        if (is_new) found->second = rules.add(utf8_dfa(characters));
        calls_.push_back({found->second, target});
      }
      if (calls_.size() > kMaxGrammarEdges) return too_many_states();
    }
  }
  LINNET_TRY(rules.status());
  states_.push_back({static_cast<uint32_t>(reads_.size()), static_cast<uint32_t>(calls_.size())});
  for (Call& call : calls_) call.start = starts[call.start];
  return {};
}

// Dijkstra's search from the accepting states, in which a call is known once both its ends are.
void Automaton::measure_distances() {
  struct Dependent {
    uint32_t state;
    const Call* call;  // Null for a read.
  };
  using Offer = std::pair<uint32_t, uint32_t>;  // A distance and a state.
  std::vector<std::vector<Dependent>> dependents(size());
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  for (uint32_t id = 0; id < size(); ++id) {
    if (states_[id].accepts) offers.emplace(0, id);
    for (const Read& read : reads(id)) dependents[read.target].push_back({id, nullptr});
    for (const Call& call : calls(id)) {
      dependents[call.start].push_back({id, &call});
      dependents[call.target].push_back({id, &call});
    }
  }
  while (!offers.empty()) {
    const auto [distance, id] = offers.top();
    offers.pop();
    if (states_[id].distance != kEndless) continue;
    states_[id].distance = distance;
    for (const auto [before, call] : dependents[id]) {
      const State& state = states_[before];
      if (state.distance != kEndless) continue;
      const uint64_t first = call ? states_[call->start].distance : 1;
      const uint64_t rest = state.counts ? 0 : call ? states_[call->target].distance : distance;
      if (first != kEndless && rest != kEndless)
        offers.emplace(clamped_distance(state.counts ? first * state.least : first + rest), before);
    }
  }
}

std::optional<uint32_t> Automaton::find_left_recursion() const {
  // A depth-first search of the calls that can be reached with no byte read. Going on after an empty match
  // may loop harmlessly, so each rule's start is first given all the starts that it can reach so.
  const auto first_calls = [&](uint32_t start, std::vector<uint32_t>& seen) {
    std::vector<uint32_t> called, pending = {start};
    for (seen[start] = start; !pending.empty();) {
      const uint32_t id = pending.back();
      pending.pop_back();
      for (const Call& call : calls(id)) {
        called.push_back(call.start);
        if (states_[call.start].distance == 0 && std::exchange(seen[call.target], start) != start)
          pending.push_back(call.target);
      }
    }
    return called;
  };
  enum Mark : uint8_t { kNew, kOnPath, kDone };
  std::vector<Mark> marks(size(), kNew);
  std::vector<uint32_t> seen(size(), kEndless);
  std::vector<std::pair<uint32_t, std::vector<uint32_t>>> path = {{kEndless, {}}};
  for (const Call& call : calls_) path[0].second.push_back(call.start);
  while (path.size() > 1 || !path[0].second.empty()) {
    auto& [start, called] = path.back();
    if (called.empty()) {
      marks[start] = kDone;
      path.pop_back();
      continue;
    }
    const uint32_t next = called.back();
    called.pop_back();
    if (marks[next] == kOnPath) return next;
    if (marks[next] == kDone) continue;
    marks[next] = kOnPath;
    path.emplace_back(next, first_calls(next, seen));
  }
  return std::nullopt;
}

void Automaton::cut_dead_ends() {
  const auto ends = [&](uint32_t id) { return states_[id].distance != kEndless; };
  std::vector<Read> live_reads;
  std::vector<Call> live_calls;
  for (uint32_t id = 0; id < states_.size(); ++id) {
    const auto first = std::pair<uint32_t, uint32_t>(live_reads.size(), live_calls.size());
    if (id < size()) {
      std::ranges::copy_if(reads(id), std::back_inserter(live_reads),
                           [&](const Read& read) { return ends(read.target); });
      std::ranges::copy_if(calls(id), std::back_inserter(live_calls),
                           [&](const Call& call) { return ends(call.start) && ends(call.target); });
    }
    std::tie(states_[id].first_read, states_[id].first_call) = first;
  }
  reads_ = std::move(live_reads);
  calls_ = std::move(live_calls);
}

void Automaton::find_byte_classes() {
  std::array<bool, 257> starts_class{};
  for (const Read& read : reads_) starts_class[read.low] = starts_class[read.high + 1] = true;
  for (size_t byte = 1; byte < 256; ++byte)
    byte_classes_[byte] = byte_classes_[byte - 1] + starts_class[byte];
}

size_t Automaton::bytes() const {
  return states_.capacity() * sizeof(State) + reads_.capacity() * sizeof(Read) +
         calls_.capacity() * sizeof(Call);
}

}  // namespace linnet
