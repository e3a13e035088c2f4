#include "text/jinja/builtins.h"

#include <algorithm>

#include "text/jinja/access.h"
#include "text/jinja/formatting.h"
#include "text/jinja/printing.h"

namespace linnet::jinja {
namespace {

Value range(const Call& call) {
  const int64_t start = call.bound[1] ? call[0].as_integer() : 0;
  const int64_t end = call[call.bound[1] ? 1 : 0].as_integer();
  const int64_t stride = call.integer_or(2, 1);
  if (stride == 0) stop(ErrorCode::kTemplate, "a range's step is zero");
  Values items;
  for (int64_t number = start; stride > 0 ? number < end : number > end;) {
    if (items.size() == kMaxRangeItems)
      stop(ErrorCode::kLimit, "a range has more than ", kMaxRangeItems, " items");
    items.push_back(Value::integer(number));
    if (__builtin_add_overflow(number, stride, &number)) break;
  }
  return call.budget.sequence(Kind::kRange, std::move(items));
}

Value make_dict(const Call& call) {
  Budget& budget = call.budget;
  if (call.arguments.positional.size() > 1)
    stop(ErrorCode::kTemplate, "a dict is made from one value at most");
  Entries entries;
  for (const Value& source : call.arguments.positional) {
    const Value pairs =
        source.is(Kind::kDict) ? pairs_of(budget, source, Kind::kList) : iterate(budget, source);
    for (const Value& pair : pairs.items()) {
      if (pair.items().size() != 2) pair.reject("a key and a value");
      entries.set(budget, pair.items()[0], pair.items()[1]);
    }
  }
  for (const auto& [key, value] : call.arguments.named) entries.set(budget, key, value);
  return budget.dict(std::move(entries));
}

Value make_namespace(const Call& call) {
  const Value members = make_dict(call);
  Value space = call.budget.empty_namespace();
  for (const auto& [key, value] : members.entries()) call.budget.assign_member(space, key, value);
  return space;
}

Value raise_exception(const Call& call) {
  throw Failure{fail(ErrorCode::kTemplate, to_string(call.budget, call[0]).view()), true};
}

Value strftime_now(const Call& call) {
  return format_time(call.budget, call[0].text(), call.self.as_integer());
}

constexpr Builtin kFunctions[] = {
    {"dict", make_dict, {kVariadic}},
    {"namespace", make_namespace, {kVariadic}},
    {"raise_exception", raise_exception, {"message"}, 1},
    {"range", range, {"start", "stop", "step"}, 1},
    {"strftime_now", strftime_now, {"format"}, 1},
};

void bind_arguments(const Builtin& builtin, Call& call) {
  const auto& parameters = builtin.parameters;
  const Values& positional = call.arguments.positional;
  for (size_t i = 0; i < positional.size(); ++i) {
    if (i >= kMaxParameters || parameters[i].empty())
      stop(ErrorCode::kTemplate, "'", builtin.name, "' got too many arguments");
    call.bound[i] = &positional[i];
  }
  for (const auto& [key, value] : call.arguments.named) {
    const size_t i = std::find(parameters.begin(), parameters.end(), key.view()) - parameters.begin();
    if (i == kMaxParameters || key.view().empty() || call.bound[i])
      stop(ErrorCode::kTemplate, "'", builtin.name, "' got an unexpected argument '", key.view(), "'");
    call.bound[i] = &value;
  }
  for (size_t i = 0; i < builtin.required; ++i)
    if (!call.bound[i])
      stop(ErrorCode::kTemplate, "'", builtin.name, "' needs the argument '", parameters[i], "'");
}

}  // namespace

Value invoke(Budget& budget, const Builtin& builtin, const Value& self, const Arguments& arguments) {
  budget.descend();
  Call call{budget, self, arguments};
  if (builtin.parameters[0] != kVariadic) bind_arguments(builtin, call);
  return builtin.run(call);
}

const Builtin* find_in(std::span<const Builtin> table, std::string_view name) {
  for (const Builtin& builtin : table)
    if (builtin.name == name) return &builtin;
  return nullptr;
}

const Builtin* find_function(std::string_view name) {
  return find_in(kFunctions, name);
}

}  // namespace linnet::jinja
