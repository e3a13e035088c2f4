#pragma once

#include <array>
#include <span>

#include "text/jinja/value.h"

// Filters, tests, methods and global functions, which share one way of being called.
namespace linnet::jinja {

struct Arguments {
  Values positional;
  Entries named;
};

inline constexpr size_t kMaxParameters = 4;
// As the first parameter: any arguments are accepted, and left in Call::arguments.
inline constexpr std::string_view kVariadic = "*";

struct Call {
  Budget& budget;
  const Value& self;  // What is filtered or tested, or the method's object.
  const Arguments& arguments;
  std::array<const Value*, kMaxParameters> bound{};  // By parameter; null when left out.

  // None when left out.
  Value operator[](size_t index) const { return bound[index] ? *bound[index] : Value::none(); }
  bool given(size_t index) const { return bound[index] && !bound[index]->is(Kind::kNone); }
  bool flag(size_t index) const { return bound[index] && bound[index]->truthy(); }
  int64_t integer_or(size_t index, int64_t fallback) const {
    return given(index) ? bound[index]->as_integer() : fallback;
  }
};

struct Builtin {
  std::string_view name;
  Value (*run)(const Call&);
  std::array<std::string_view, kMaxParameters> parameters{};
  size_t required = 0;
};

Value invoke(Budget& budget, const Builtin& builtin, const Value& self, const Arguments& arguments);

// Each gives null for an unknown name.
const Builtin* find_in(std::span<const Builtin> table, std::string_view name);
const Builtin* find_filter(std::string_view name);
const Builtin* find_sequence_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_method(const Value& object, std::string_view name);
// A global function's `self` is the time, in Unix seconds.
const Builtin* find_function(std::string_view name);

}  // namespace linnet::jinja
