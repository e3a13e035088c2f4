#pragma once

#include "text/jinja/syntax.h"

namespace linnet::jinja {

// The variables that a template assigns. Scopes form a stack and each names its lexical parent by index, so a
// macro can refer to the scope that holds it without owning it.
class Scopes {
 public:
  // The innermost scope, for as long as it lives.
  class Entered {
   public:
    Entered(Scopes& scopes, size_t parent) : scopes_(scopes) {
      scopes.scopes_.push_back({parent, scopes.bindings_.size(), scopes.next_serial_++});
    }
    explicit Entered(Scopes& scopes) : Entered(scopes, scopes.innermost()) {}
    Entered(const Entered&) = delete;
    ~Entered() {
      while (scopes_.bindings_.size() > scopes_.scopes_.back().first_binding) scopes_.bindings_.pop_back();
      scopes_.scopes_.pop_back();
    }

   private:
    Scopes& scopes_;
  };

  explicit Scopes(Budget& budget) : budget_(budget) {}

  size_t innermost() const { return scopes_.size() - 1; }
  // Tells a scope from later ones with the same index. 0 if there is no such scope.
  uint64_t serial(size_t scope) const { return scope < scopes_.size() ? scopes_[scope].serial : 0; }

  // Null if unassigned. Valid until the scopes change.
  const Value* find(Symbol symbol) {
    for (size_t scope = innermost();; scope = scopes_[scope].parent) {
      if (const Value* value = find_in(scope, symbol)) return value;
      if (scope == 0) return nullptr;
    }
  }

  void assign(Symbol symbol, Value value) {
    if (Value* existing = find_in(innermost(), symbol)) {
      *existing = std::move(value);
    } else {
      bindings_.push_back({symbol, std::move(value)});
    }
  }

 private:
  struct Binding {
    Symbol symbol;
    Value value;
  };

  struct Scope {
    size_t parent;
    size_t first_binding;
    uint64_t serial;
  };

  Value* find_in(size_t scope, Symbol symbol) {
    const size_t begin = scopes_[scope].first_binding;
    const size_t end = scope == innermost() ? bindings_.size() : scopes_[scope + 1].first_binding;
    budget_.step((end - begin) / 16 + scope / 16);
    for (size_t i = begin; i < end; ++i)
      if (bindings_[i].symbol == symbol) return &bindings_[i].value;
    return nullptr;
  }

  Budget& budget_;
  std::vector<Binding> bindings_;
  std::vector<Scope> scopes_ = {{0, 0, 1}};
  uint64_t next_serial_ = 2;
};

}  // namespace linnet::jinja
