// Jinja's tests: what may follow `is`.

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/string_functions.h"

namespace linnet::jinja {
namespace {

template <Kind... kinds>
Value is_one_of(const Call& call) {
  return Value::boolean((call.self.is(kinds) || ...));
}

template <Operator op>
Value compares(const Call& call) {
  return apply_operator(call.budget, op, call.self, call[0]);
}

template <bool truth>
Value is_exactly(const Call& call) {
  return Value::boolean(call.self.is(Kind::kBool) && call.self.truthy() == truth);
}

template <Case wanted>
Value is_in_case(const Call& call) {
  return Value::boolean(has_case(call.budget, to_string(call.budget, call.self).view(), wanted));
}

Value leaves_remainder(const Call& call, const Value& divisor, int64_t remainder) {
  const Value left = apply_operator(call.budget, Operator::kModulo, call.self, divisor);
  return Value::boolean(equal(call.budget, left, Value::integer(remainder)));
}

Value is_iterable(const Call& call) {
  return Value::boolean(call.self.has_items() ||
                        is_one_of<Kind::kUndefined, Kind::kString, Kind::kDict, Kind::kLoop>(call).truthy());
}

Value is_same(const Call& call) {
  const Value other = call[0];
  return Value::boolean(call.self.kind() == other.kind() && call.self.object() == other.object() &&
                        equal(call.budget, call.self, other));
}

template <const Builtin* (*look_up)(std::string_view)>
Value names_builtin(const Call& call) {
  return Value::boolean(call.self.is(Kind::kString) && look_up(call.self.view()));
}

constexpr Builtin kTests[] = {
    {"boolean", is_one_of<Kind::kBool>},
    {"callable", is_one_of<Kind::kUndefined, Kind::kLoop, Kind::kCallable>},
    {"defined", [](const Call& call) { return Value::boolean(!call.self.is(Kind::kUndefined)); }},
    {"divisibleby", [](const Call& call) { return leaves_remainder(call, call[0], 0); }, {"num"}, 1},
    {"escaped", [](const Call& call) { return Value::boolean(call.self.is_markup()); }},
    {"even", [](const Call& call) { return leaves_remainder(call, Value::integer(2), 0); }},
    {"false", is_exactly<false>},
    {"filter", names_builtin<find_filter>},
    {"float", is_one_of<Kind::kFloat>},
    {"in", compares<Operator::kIn>, {"seq"}, 1},
    {"integer", is_one_of<Kind::kInt, Kind::kWideInt>},
    {"iterable", is_iterable},
    {"lower", is_in_case<Case::kLower>},
    {"mapping", is_one_of<Kind::kDict>},
    {"none", is_one_of<Kind::kNone>},
    {"number", [](const Call& call) { return Value::boolean(call.self.is_number()); }},
    {"odd", [](const Call& call) { return leaves_remainder(call, Value::integer(2), 1); }},
    {"sameas", is_same, {"other"}, 1},
    {"sequence",
     is_one_of<Kind::kUndefined, Kind::kString, Kind::kList, Kind::kTuple, Kind::kRange, Kind::kDict>},
    {"string", is_one_of<Kind::kString>},
    {"test", names_builtin<find_test>},
    {"true", is_exactly<true>},
    {"undefined", is_one_of<Kind::kUndefined>},
    {"upper", is_in_case<Case::kUpper>},

    {"==", compares<Operator::kEqual>, {"other"}, 1},
    {"eq", compares<Operator::kEqual>, {"other"}, 1},
    {"equalto", compares<Operator::kEqual>, {"other"}, 1},
    {"!=", compares<Operator::kNotEqual>, {"other"}, 1},
    {"ne", compares<Operator::kNotEqual>, {"other"}, 1},
    {"<", compares<Operator::kLess>, {"other"}, 1},
    {"lt", compares<Operator::kLess>, {"other"}, 1},
    {"lessthan", compares<Operator::kLess>, {"other"}, 1},
    {"<=", compares<Operator::kLessOrEqual>, {"other"}, 1},
    {"le", compares<Operator::kLessOrEqual>, {"other"}, 1},
    {">", compares<Operator::kGreater>, {"other"}, 1},
    {"gt", compares<Operator::kGreater>, {"other"}, 1},
    {"greaterthan", compares<Operator::kGreater>, {"other"}, 1},
    {">=", compares<Operator::kGreaterOrEqual>, {"other"}, 1},
    {"ge", compares<Operator::kGreaterOrEqual>, {"other"}, 1},
};

}  // namespace

const Builtin* find_test(std::string_view name) {
  return find_in(kTests, name);
}

}  // namespace linnet::jinja
