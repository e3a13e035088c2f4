#pragma once

#include "text/jinja/value.h"

// Python's operators.
namespace linnet::jinja {

enum class Operator : uint8_t {
  kOr,
  kAnd,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
  kAdd,
  kSubtract,
  kConcatenate,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
};

Value apply_operator(Budget& budget, Operator op, const Value& left, const Value& right);
Value negate(const Value& number);

bool equal(Budget& budget, const Value& left, const Value& right);
bool less(Budget& budget, const Value& left, const Value& right);
void require_hashable(const Value& key);

// Rounds towards zero; throws if the result does not fit.
int64_t truncate_to_integer(double number);

}  // namespace linnet::jinja
