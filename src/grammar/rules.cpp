#include "grammar/rules.h"

namespace linnet {

RuleId Rules::declare(std::string name) {
  if (++states_ > kMaxGrammarStates && status_.ok()) status_ = too_many_states();
  rules_.push_back({std::move(name)});
  return rules_.size() - 1;
}

void Rules::define(RuleId rule, Result<Dfa> body) {
  if (!status_.ok()) return;
  if (!body.ok()) {
    status_ = body.error();
    return;
  }
  states_ += body->states.size();
  for (const Dfa::State& state : body->states) edges_ += state.edges.size();
  work_ += body->work;
  if (states_ > kMaxGrammarStates || edges_ > kMaxGrammarEdges || work_ > kMaxGrammarWork)
    status_ = too_many_states();
  rules_[rule].body = *std::move(body);
}

RuleId Rules::add(Result<Dfa> body) {
  const RuleId rule = declare();
  define(rule, std::move(body));
  return rule;
}

RuleId Rules::add(const Repeat& repeat) {
  const RuleId rule = declare();
  if (repeat.least <= repeat.most) rules_[rule].repeat = repeat;
  return rule;
}

}  // namespace linnet
