#include "text/jinja/access.h"

#include <algorithm>

#include "text/jinja/builtins.h"
#include "text/jinja/loop.h"

namespace linnet::jinja {
namespace {

Value or_undefined(const Value* value) {
  return value ? *value : Value();
}

Value loop_attribute(Loop& loop, std::string_view name) {
  if (name == "index0") return Value::count(loop.index);
  if (name == "index") return Value::count(loop.index + 1);
  if (name == "first") return Value::boolean(loop.index == 0);
  if (name == "last") return Value::boolean(!loop.item(loop.index + 1));
  if (name == "length") return Value::count(loop.length());
  if (name == "revindex") return Value::count(loop.length() - loop.index);
  if (name == "revindex0") return Value::count(loop.length() - loop.index - 1);
  if (name == "previtem") return loop.index > 0 ? or_undefined(loop.item(loop.index - 1)) : Value();
  if (name == "nextitem") return or_undefined(loop.item(loop.index + 1));
  if (name == "depth") return Value::count(1);
  if (name == "depth0") return Value::count(0);
  return {};
}

// The sandbox hides these, and with them the items of the same names.
bool changes_a_dict(std::string_view name) {
  return name == "clear" || name == "pop" || name == "popitem" || name == "setdefault" || name == "update";
}

// The positions start, start + stride, ... that a slice selects.
struct Selection {
  int64_t start, stride, count;
  size_t operator[](int64_t i) const { return static_cast<size_t>(start + i * stride); }
};

Selection select(size_t length, const Value& start, const Value& end, const Value& stride) {
  const auto size = static_cast<int64_t>(length);
  const int64_t step = stride.is(Kind::kNone) ? 1 : std::clamp(stride.as_integer(), -size - 1, size + 1);
  if (step == 0) stop(ErrorCode::kTemplate, "a slice's step is zero");
  const int64_t low = step > 0 ? 0 : -1, high = low + size;
  const auto resolve = [&](const Value& bound, int64_t absent) {
    if (bound.is(Kind::kNone)) return absent;
    const int64_t index = bound.as_integer();
    return std::clamp(index < 0 ? index + size : index, low, high);
  };
  const int64_t first = resolve(start, step > 0 ? low : high), last = resolve(end, step > 0 ? high : low);
  const int64_t span = step > 0 ? last - first : first - last;
  return {first, step, span > 0 ? (span - 1) / std::abs(step) + 1 : 0};
}

Text select_characters(Budget& budget, const Text& text, const Selection& selection) {
  const std::string_view view = text.view();
  if (selection.stride == 1) {
    const size_t begin = offset_of_character(view, selection[0]);
    return text.slice(begin, begin + offset_of_character(view.substr(begin), selection.count));
  }
  budget.step(selection.count);
  std::vector<uint32_t> offsets = {0};
  while (offsets.back() < view.size())
    offsets.push_back(offsets.back() + character_at(view, offsets.back()).length);
  Text result;
  for (int64_t i = 0; i < selection.count; ++i)
    result.append(text, offsets[selection[i]], offsets[selection[i] + 1]);
  return result;
}

}  // namespace

Value get_attribute(Budget& budget, const Value& object, std::string_view name) {
  if (object.is(Kind::kUndefined)) object.reject("a value with attributes");
  if (const Builtin* method = find_method(object, name)) return budget.method(*method, object);
  if (object.is(Kind::kLoop)) return loop_attribute(object.as<Loop>(), name);
  if (object.is(Kind::kNamespace) || (object.is(Kind::kDict) && !changes_a_dict(name)))
    return or_undefined(object.as<Dict>().entries.find(budget, name));
  return {};
}

Value get_item(Budget& budget, const Value& object, const Value& key) {
  if (object.is(Kind::kUndefined)) object.reject("a value with items");
  if (object.is(Kind::kDict)) {
    if (const Value* found = object.entries().find(budget, key)) return *found;
  } else if (key.is_integer() && (object.is_indexable() || object.is(Kind::kString))) {
    const auto size = static_cast<int64_t>(length_of(budget, object));
    const int64_t index = key.as_integer() < 0 ? key.as_integer() + size : key.as_integer();
    if (index < 0 || index >= size) return {};
    if (object.is_indexable()) return object.items()[index];
    return budget.string(select_characters(budget, object.text(), {index, 1, 1}));
  }
  return key.is(Kind::kString) ? get_attribute(budget, object, key.view()) : Value();
}

Value get_slice(Budget& budget, const Value& object, const Value& start, const Value& end,
                const Value& stride) {
  if (!object.is_indexable() && !object.is(Kind::kString)) object.reject("a string or list to slice");
  const Selection selection = select(length_of(budget, object), start, end, stride);
  if (object.is(Kind::kString)) return budget.string(select_characters(budget, object.text(), selection));
  Values items;
  items.reserve(selection.count);
  for (int64_t i = 0; i < selection.count; ++i) items.push_back(object.items()[selection[i]]);
  return budget.sequence(object.kind(), std::move(items));
}

size_t length_of(Budget& budget, const Value& value) {
  if (value.is(Kind::kUndefined)) return 0;
  if (value.is(Kind::kDict)) return value.entries().size();
  if (value.is(Kind::kLoop)) return value.as<Loop>().length();
  if (value.has_items() && !value.is(Kind::kGenerator)) return value.items().size();
  if (!value.is(Kind::kString)) value.reject("a value with a length");
  budget.scanned(value.view().size());
  return count_characters(value.view());
}

Value iterate(Budget& budget, const Value& value) {
  Values items;
  if (value.is(Kind::kGenerator)) {
    Sequence& generator = value.as<Sequence>();
    items.assign(generator.items.begin() + static_cast<ptrdiff_t>(generator.consumed), generator.items.end());
    generator.consumed = generator.items.size();
  } else if (value.has_items()) {
    budget.step(value.items().size() / 4);
    return value;
  } else if (value.is(Kind::kDict)) {
    for (const auto& entry : value.entries()) items.push_back(entry.key);
  } else if (value.is(Kind::kString)) {
    for (size_t at = 0, end = 0; at < value.view().size(); at = end) {
      end = at + character_at(value.view(), at).length;
      add_item(items, budget.string(value.text().slice(at, end)));
    }
  } else if (!value.is(Kind::kUndefined)) {
    value.reject("a value to iterate over");
  }
  return budget.list(std::move(items));
}

Value pairs_of(Budget& budget, const Value& dict, Kind kind) {
  Values pairs;
  for (const auto& [key, value] : dict.entries())
    pairs.push_back(budget.sequence(Kind::kTuple, {key, value}));
  return budget.sequence(kind, std::move(pairs));
}

}  // namespace linnet::jinja
