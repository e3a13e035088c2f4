#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>

#include "text/jinja/access.h"
#include "text/jinja/formatting.h"
#include "text/jinja/printing.h"
#include "text/jinja/string_functions.h"

namespace linnet::jinja {
namespace {

[[noreturn]] void overflow() {
  stop(ErrorCode::kLimit, "an integer does not fit in 64 bits");
}

[[noreturn]] void reject_operands(std::string_view verb, const Value& left, const Value& right) {
  if (left.is(Kind::kUndefined)) left.reject("an operand");
  if (right.is(Kind::kUndefined)) right.reject("an operand");
  stop(ErrorCode::kTemplate, "cannot ", verb, " ", left.type_name(), " and ", right.type_name());
}

bool is_list_or_tuple(const Value& value) {
  return value.is(Kind::kList) || value.is(Kind::kTuple);
}

std::partial_ordering order(Budget& budget, const Value& left, const Value& right) {
  budget.descend();
  if (left.is_integer() && right.is_integer()) return left.as_integer() <=> right.as_integer();
  if (left.is(Kind::kWideInt) && right.is(Kind::kWideInt))
    return left.as_wide_integer() <=> right.as_wide_integer();
  if (left.is_number() && right.is_number()) return left.as_real() <=> right.as_real();
  if (left.is(Kind::kString) && right.is(Kind::kString)) {
    budget.copied(std::min(left.view().size(), right.view().size()));
    return left.view() <=> right.view();
  }
  if (left.kind() != right.kind() || !is_list_or_tuple(left)) reject_operands("compare", left, right);
  const Values &a = left.items(), &b = right.items();
  for (size_t i = 0; i < a.size() && i < b.size(); ++i)
    if (!equal(budget, a[i], b[i])) return order(budget, a[i], b[i]);
  return a.size() <=> b.size();
}

bool contains(Budget& budget, const Value& container, const Value& item) {
  if (container.is(Kind::kString))
    return find(budget, container.view(), item.view()) != std::string_view::npos;
  if (container.is(Kind::kDict)) {
    require_hashable(item);
    return container.entries().find(budget, item) != nullptr;
  }
  const Value candidates = iterate(budget, container);
  return std::ranges::any_of(candidates.items(),
                             [&](const Value& other) { return equal(budget, other, item); });
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) overflow();
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) overflow();
  }
  return result;
}

int64_t integer_arithmetic(Operator op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflowed = false;
  switch (op) {
    case Operator::kAdd: overflowed = __builtin_add_overflow(a, b, &result); break;
    case Operator::kSubtract: overflowed = __builtin_sub_overflow(a, b, &result); break;
    case Operator::kMultiply: overflowed = __builtin_mul_overflow(a, b, &result); break;
    case Operator::kPower: return integer_power(a, b);
    default: {
      if (b == -1) return op == Operator::kModulo ? 0 : integer_arithmetic(Operator::kSubtract, 0, a);
      const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
      return op == Operator::kModulo ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0);
    }
  }
  if (overflowed) overflow();
  return result;
}

double real_arithmetic(Operator op, double a, double b) {
  switch (op) {
    case Operator::kAdd: return a + b;
    case Operator::kSubtract: return a - b;
    case Operator::kMultiply: return a * b;
    case Operator::kDivide: return a / b;
    case Operator::kPower: {
      const double power = std::pow(a, b);
      if (!std::isfinite(power)) stop(ErrorCode::kTemplate, "a power has no finite real value");
      return power;
    }
    default: {
      double remainder = std::fmod(a, b);
      if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
      return op == Operator::kModulo ? std::copysign(remainder, b) : std::round((a - remainder) / b);
    }
  }
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  if (!left.is_number() || !right.is_number())
    reject_operands(op == Operator::kAdd ? "add" : "do arithmetic on", left, right);
  const bool divides = op == Operator::kDivide || op == Operator::kFloorDivide || op == Operator::kModulo;
  if (divides && right.as_real() == 0) stop(ErrorCode::kTemplate, "division by zero");
  if (left.is(Kind::kFloat) || right.is(Kind::kFloat) || op == Operator::kDivide ||
      (op == Operator::kPower && right.as_real() < 0))
    return Value::real(real_arithmetic(op, left.as_real(), right.as_real()));
  return Value::integer(integer_arithmetic(op, left.as_integer(), right.as_integer()));
}

Value concatenate(Budget& budget, const Value& left, const Value& right, bool markup = false) {
  Text text;
  print(budget, text, left);
  print(budget, text, right);
  return budget.string(std::move(text), markup);
}

Value add(Budget& budget, const Value& left, const Value& right) {
  if (left.is(Kind::kString) && right.is(Kind::kString)) {
    if (!left.is_markup() && !right.is_markup()) return concatenate(budget, left, right);
    return concatenate(budget, escape_html(budget, left), escape_html(budget, right), true);
  }
  if (left.kind() != right.kind() || !is_list_or_tuple(left)) return arithmetic(Operator::kAdd, left, right);
  Values items = left.items();
  items.insert(items.end(), right.items().begin(), right.items().end());
  return budget.sequence(left.kind(), std::move(items));
}

Value repeat(Budget& budget, const Value& unit, int64_t times) {
  if (!unit.truthy()) return unit;
  Text text;
  Values items;
  for (int64_t i = 0; i < times; ++i) {
    budget.step();
    if (unit.is(Kind::kString)) {
      text.append(unit.text());
    } else {
      for (const Value& item : unit.items()) add_item(items, item);
    }
  }
  return unit.is(Kind::kString) ? budget.string(std::move(text))
                                : budget.sequence(unit.kind(), std::move(items));
}

Value multiply(Budget& budget, const Value& left, const Value& right) {
  if (left.is(Kind::kString) || is_list_or_tuple(left)) return repeat(budget, left, right.as_integer());
  if (right.is(Kind::kString) || is_list_or_tuple(right)) return repeat(budget, right, left.as_integer());
  return arithmetic(Operator::kMultiply, left, right);
}

}  // namespace

Value apply_operator(Budget& budget, Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::kOr: return left.truthy() ? left : right;
    case Operator::kAnd: return left.truthy() ? right : left;
    case Operator::kEqual: return Value::boolean(equal(budget, left, right));
    case Operator::kNotEqual: return Value::boolean(!equal(budget, left, right));
    case Operator::kLess: return Value::boolean(less(budget, left, right));
    case Operator::kLessOrEqual: return Value::boolean(std::is_lteq(order(budget, left, right)));
    case Operator::kGreater: return Value::boolean(std::is_gt(order(budget, left, right)));
    case Operator::kGreaterOrEqual: return Value::boolean(std::is_gteq(order(budget, left, right)));
    case Operator::kIn: return Value::boolean(contains(budget, right, left));
    case Operator::kNotIn: return Value::boolean(!contains(budget, right, left));
    case Operator::kAdd: return add(budget, left, right);
    case Operator::kConcatenate: return concatenate(budget, left, right);
    case Operator::kMultiply: return multiply(budget, left, right);
    default:
      if (op == Operator::kModulo && left.is(Kind::kString))
        return format_percent(budget, left.text(), right);
      return arithmetic(op, left, right);
  }
}

Value negate(const Value& number) {
  if (number.is(Kind::kFloat)) return Value::real(-number.as_real());
  return Value::integer(integer_arithmetic(Operator::kSubtract, 0, number.as_integer()));
}

bool equal(Budget& budget, const Value& left, const Value& right) {
  budget.descend();
  if (left.is_number() && right.is_number()) return std::is_eq(order(budget, left, right));
  if (left.kind() != right.kind()) return false;
  if (left.object() == right.object()) return true;
  if (left.is(Kind::kString))
    return left.view().size() == right.view().size() && std::is_eq(order(budget, left, right));
  if (left.is(Kind::kDict)) {
    const auto in_right = [&](const Entries::Entry& entry) {
      const Value* other = right.entries().find(budget, entry.key);
      return other && equal(budget, entry.value, *other);
    };
    return left.entries().size() == right.entries().size() && std::ranges::all_of(left.entries(), in_right);
  }
  if (left.is(Kind::kKeys) || left.is(Kind::kItems)) {
    const auto in_right = [&](const Value& item) { return contains(budget, right, item); };
    return left.items().size() == right.items().size() && std::ranges::all_of(left.items(), in_right);
  }
  const auto same = [&](const Value& a, const Value& b) { return equal(budget, a, b); };
  return left.is_indexable() && std::ranges::equal(left.items(), right.items(), same);
}

bool less(Budget& budget, const Value& left, const Value& right) {
  return std::is_lt(order(budget, left, right));
}

void require_hashable(const Value& key) {
  if (key.is(Kind::kList) || key.is(Kind::kDict)) key.reject("a value that can be a key");
}

int64_t truncate_to_integer(double number) {
  if (!(number >= -0x1p63 && number < 0x1p63)) overflow();
  return static_cast<int64_t>(number);
}

}  // namespace linnet::jinja
