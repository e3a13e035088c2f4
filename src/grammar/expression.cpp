#include "grammar/expression.h"

#include <algorithm>

#include "base/utf8.h"

namespace linnet {
namespace {

constexpr size_t kMaxCopiedSteps = 1'000'000;

}  // namespace

// The subset construction. A subset lists the steps that read, and then the end if it accepts.
class Expression::Determiniser {
 public:
  explicit Determiniser(const Expression& expression)
      : steps_(expression.steps_), sets_(expression.sets_), seen_(2 * (steps_.size() + 1)) {}

  Result<Dfa> run() {
    Result<Dfa> dfa = explore(closure({0}, true), [&](const Subset& subset, const auto& edge) {
      if (work_ <= kMaxGrammarWork) add_edges(subset, edge);
      return !subset.empty() && subset.back() == steps_.size();
    });
    if (work_ > kMaxGrammarWork) return too_many_states();
    if (dfa.ok()) dfa->work += work_ + steps_.size();
    return dfa;
  }

 private:
  using Subset = std::vector<uint32_t>;

  Subset closure(const Subset& from, bool is_start) {
    ++stamp_;
    Subset subset;
    std::vector<std::pair<uint32_t, bool>> pending;  // A step, and whether the text must end here.
    pending.reserve(from.size());
    for (const uint32_t step : from) pending.emplace_back(step, false);
    for (; !pending.empty(); ++work_) {
      const auto [at, ended] = pending.back();
      pending.pop_back();
      const bool is_end = at == steps_.size();
      if (std::exchange(seen_[2 * at + (ended && !is_end)], stamp_) == stamp_) continue;
      if (is_end || steps_[at].kind == Step::kRead) {
        if (is_end || !ended) subset.push_back(at);
        continue;
      }
      const auto [kind, operand] = steps_[at];
      if (kind == Step::kFork || kind == Step::kJump) pending.emplace_back(at + operand, ended);
      if (kind != Step::kJump && (kind != Step::kAtStart || is_start))
        pending.emplace_back(at + 1, ended || kind == Step::kAtEnd);
    }
    std::ranges::sort(subset);
    return subset;
  }

  void add_edges(const Subset& subset, const auto& edge) {
    std::vector<std::pair<Symbol, uint32_t>> borders;  // Where a step starts or stops reading.
    for (const uint32_t step : subset) {
      if (step == steps_.size()) continue;
      work_ += 8 * sets_[steps_[step].operand].size();
      if (work_ > kMaxGrammarWork) return;
      for (const auto [low, high] : sets_[steps_[step].operand]) {
        borders.emplace_back(low, step + 1);
        borders.emplace_back(high + 1, step + 1);
      }
    }
    std::ranges::sort(borders);
    Subset next;
    for (size_t i = 0; i < borders.size() && work_ <= kMaxGrammarWork; ++i) {
      const auto [symbol, step] = borders[i];
      const auto place = std::ranges::lower_bound(next, step);
      if (place != next.end() && *place == step) {
        next.erase(place);
      } else {
        next.insert(place, step);
      }
      if (!next.empty() && borders[i + 1].first > symbol)
        edge(symbol, borders[i + 1].first - 1, closure(next, false));
    }
  }

  const std::vector<Step>& steps_;
  const std::vector<SymbolSet>& sets_;
  std::vector<uint32_t> seen_;
  uint32_t stamp_ = 0;
  size_t work_ = 0;
};

Expression& Expression::add_item(Step step) {
  item_ = steps_.size();
  steps_.push_back(step);
  return *this;
}

Expression& Expression::any_of(SymbolSet symbols) {
  sets_.push_back(merged(std::move(symbols)));
  return add_item({Step::kRead, static_cast<int32_t>(sets_.size() - 1)});
}

Expression& Expression::text(std::string_view text) {
  open();
  while (!text.empty()) {
    if (text.front() != kControlStart && text.front() != kControlEnd) {
      symbol(take_character(text));
      continue;
    }
    if (text.front() == kControlStart) symbol(kControlSymbol);
    text.remove_prefix(1);
  }
  return close();
}

Expression& Expression::open() {
  groups_.push_back({steps_.size(), steps_.size()});
  steps_.emplace_back();  // It becomes a fork if another alternative follows.
  item_.reset();
  return *this;
}

Expression& Expression::otherwise() {
  Group& group = groups_.back();
  group.exits.push_back(steps_.size());
  steps_.push_back({Step::kJump});
  steps_[group.alternative].kind = Step::kFork;
  point_to_end(std::exchange(group.alternative, steps_.size()));
  steps_.emplace_back();
  item_.reset();
  return *this;
}

Expression& Expression::close() {
  for (const size_t exit : groups_.back().exits) point_to_end(exit);
  item_ = groups_.back().start;
  groups_.pop_back();
  return *this;
}

Expression& Expression::repeat(size_t least, size_t most) {
  const size_t copies = most == kUnbounded ? std::max<size_t>(least, 1) : most;
  copied_ += std::min(copies, kMaxCopiedSteps) * (steps_.size() - *item_ + 1);
  if (copied_ > kMaxCopiedSteps) return *this;
  const std::vector<Step> item(steps_.begin() + *item_, steps_.end());
  steps_.resize(*item_);
  std::vector<size_t> skips;
  for (size_t copy = 0; copy < copies; ++copy) {
    if (copy >= least) {
      skips.push_back(steps_.size());
      steps_.push_back({Step::kFork});
    }
    steps_.insert(steps_.end(), item.begin(), item.end());
  }
  if (most == kUnbounded) steps_.push_back({Step::kFork, -static_cast<int32_t>(item.size())});
  for (const size_t skip : skips) point_to_end(skip);
  return *this;
}

Result<Dfa> Expression::finish() {
  if (copied_ > kMaxCopiedSteps) return too_many_states();
  close();
  Result<Dfa> dfa = Determiniser(*this).run();
  if (dfa.ok()) dfa->work += copied_;
  return dfa;
}

}  // namespace linnet
