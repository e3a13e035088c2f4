#pragma once

#include "grammar/dfa.h"

namespace linnet {

// A regular expression over symbols, put together from left to right. One that grows too large fails in
// finish().
class Expression {
 public:
  Expression() { open(); }

  Expression& any_of(SymbolSet symbols);
  Expression& symbol(Symbol symbol) { return any_of({{symbol, symbol}}); }
  Expression& call(RuleId rule) { return symbol(call_symbol(rule)); }
  // Spelled text, as one item.
  Expression& text(std::string_view text);
  // Any characters and control tokens, or none.
  Expression& anything() {
    return any_of({{0, kLastCharacter}, {kControlSymbol, kControlSymbol}}).repeat(0, kUnbounded);
  }
  Expression& at_start() { return add_item({Step::kAtStart}); }
  Expression& at_end() { return add_item({Step::kAtEnd}); }

  Expression& open();
  Expression& otherwise();
  Expression& close();
  // Of the last item or group, which there must be.
  Expression& repeat(size_t least, size_t most);

  size_t open_groups() const { return groups_.size() - 1; }
  bool can_repeat() const { return item_.has_value(); }

  Result<Dfa> finish();

 private:
  // Each but a jump may go on to the next.
  struct Step {
    enum Kind : uint8_t { kNothing, kRead, kFork, kJump, kAtStart, kAtEnd } kind = kNothing;
    int32_t operand = 0;  // An index into sets_, or how far to go. So a run of steps can be copied.
  };
  struct Group {
    size_t start, alternative;
    std::vector<size_t> exits;  // Jumps to its end.
  };
  class Determiniser;

  Expression& add_item(Step step);
  void point_to_end(size_t step) { steps_[step].operand = static_cast<int32_t>(steps_.size() - step); }

  std::vector<Step> steps_;
  std::vector<SymbolSet> sets_;
  std::vector<Group> groups_;
  std::optional<size_t> item_;  // Where the last one starts.
  size_t copied_ = 0;
};

}  // namespace linnet
