#pragma once

#include "grammar/expression.h"

namespace linnet {

// A grammar in the making: automata that may call each other. The first failure is kept for status(), so
// that those who add rules need not look at each.
class Rules {
 public:
  // So many matches of one rule, counted and not unrolled. The item never matches the empty text.
  struct Repeat {
    RuleId item;
    size_t least, most;
  };
  struct Rule {
    std::string name;  // For messages.
    Dfa body;          // With no states, it matches nothing.
    std::optional<Repeat> repeat;
    bool must_match = false;  // It is an error if nothing can.
  };

  RuleId declare(std::string name = "");
  void define(RuleId rule, Result<Dfa> body);
  RuleId add(Result<Dfa> body);
  RuleId add(Expression& body) { return add(body.finish()); }
  RuleId add(const Repeat& repeat);

  void require(RuleId rule, std::string name) {
    std::tie(rules_[rule].name, rules_[rule].must_match) = std::pair(std::move(name), true);
  }

  const Status& status() const { return status_; }
  size_t size() const { return rules_.size(); }
  const Rule& operator[](RuleId rule) const { return rules_[rule]; }

 private:
  std::vector<Rule> rules_;
  size_t states_ = 0, edges_ = 0, work_ = 0;
  Status status_;
};

}  // namespace linnet
