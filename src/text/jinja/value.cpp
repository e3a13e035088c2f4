#include "text/jinja/value.h"

#include <algorithm>
#include <array>

#include "text/jinja/operators.h"

namespace linnet::jinja {
namespace {

// Estimates that include the allocator's own records.
constexpr size_t kObjectBytes = 128;
constexpr size_t kEntryBytes = 128;
constexpr uint64_t kStepsPerObject = 4;

}  // namespace

Object::~Object() {
  if (budget) budget->live_bytes_ -= cost;
}

Value Value::undefined(const char* name) {
  Value value;
  value.scalar_.name = name;
  return value;
}

Value Value::boolean(bool truth) {
  Value value = integer(truth);
  value.kind_ = Kind::kBool;
  return value;
}

Value Value::integer(int64_t number) {
  Value value(Kind::kInt, nullptr);
  value.scalar_.integer = number;
  return value;
}

Value Value::unsigned_integer(uint64_t number) {
  Value value = integer(static_cast<int64_t>(number));
  if (number > INT64_MAX) value.kind_ = Kind::kWideInt;
  return value;
}

Value Value::real(double number) {
  Value value(Kind::kFloat, nullptr);
  value.scalar_.real = number;
  return value;
}

Value Value::constant(std::string_view bytes) {
  auto string = std::make_shared<String>();
  string->text.append(bytes);
  return {Kind::kString, std::move(string)};
}

bool Value::is_markup() const {
  return is(Kind::kString) && as<String>().markup;
}

bool Value::truthy() const {
  if (is(Kind::kUndefined) || is(Kind::kNone)) return false;
  if (is_number()) return as_real() != 0;
  if (is(Kind::kString)) return !view().empty();
  if (is(Kind::kDict)) return entries().size() > 0;
  return !has_items() || is(Kind::kGenerator) || !items().empty();
}

std::string_view Value::type_name() const {
  static constexpr std::array<std::string_view, static_cast<size_t>(Kind::kCallable) + 1> kNames = {
      "undefined",  "none",      "bool",  "int",       "int",       "float",
      "str",        "list",      "tuple", "range",     "dict_keys", "dict_values",
      "dict_items", "generator", "dict",  "namespace", "loop",      "function"};
  return kNames[static_cast<size_t>(kind_)];
}

void Value::reject(std::string_view wanted) const {
  if (is(Kind::kUndefined) && scalar_.name) stop(ErrorCode::kTemplate, "'", scalar_.name, "' is undefined");
  stop(ErrorCode::kTemplate, "expected ", wanted, ", got ", type_name());
}

int64_t Value::as_integer() const {
  if (is(Kind::kWideInt)) stop(ErrorCode::kLimit, "an integer does not fit in 64 bits");
  if (!is_integer()) reject("an integer");
  return scalar_.integer;
}

double Value::as_real() const {
  if (is(Kind::kFloat)) return scalar_.real;
  if (is(Kind::kWideInt)) return static_cast<double>(as_wide_integer());
  if (!is_integer()) reject("a number");
  return static_cast<double>(scalar_.integer);
}

const Text& Value::text() const {
  if (!is(Kind::kString)) reject("a string");
  return as<String>().text;
}

const Values& Value::items() const {
  if (!has_items()) reject("a list");
  return as<Sequence>().items;
}

const Entries& Value::entries() const {
  if (!is(Kind::kDict)) reject("a dict");
  return as<Dict>().entries;
}

size_t Entries::position(Budget& budget, std::string_view key) const {
  budget.scanned(key.size() / 4);
  if (size() > kMaxWithoutIndex) {
    const auto found = index_.find(key);
    return found == index_.end() ? size() : found->second;
  }
  const auto matches = [&](const Entry& entry) {
    return entry.key.is(Kind::kString) && entry.key.view() == key;
  };
  return std::find_if(begin(), end(), matches) - begin();
}

size_t Entries::position(Budget& budget, const Value& key) const {
  if (key.is(Kind::kString)) return position(budget, key.view());
  const auto matches = [&](const Entry& entry) { return equal(budget, entry.key, key); };
  return std::find_if(begin(), end(), matches) - begin();
}

const Value* Entries::find(Budget& budget, std::string_view key) const {
  const size_t at = position(budget, key);
  return at < size() ? &entries_[at].value : nullptr;
}

const Value* Entries::find(Budget& budget, const Value& key) const {
  const size_t at = position(budget, key);
  return at < size() ? &entries_[at].value : nullptr;
}

void Entries::set(Budget& budget, const Value& key, Value value) {
  require_hashable(key);
  if (const size_t at = position(budget, key); at < size()) {
    entries_[at].value = std::move(value);
    return;
  }
  check_item_count(size() + 1);
  budget.step(kStepsPerObject);
  entries_.push_back({key, std::move(value)});
  if (size() <= kMaxWithoutIndex) return;
  for (size_t i = size() == kMaxWithoutIndex + 1 ? 0 : size() - 1; i < size(); ++i)
    if (entries_[i].key.is(Kind::kString)) index_.emplace(entries_[i].key.view(), i);
}

void Budget::reserve(Object& object, size_t bytes) {
  if (bytes > kMaxLiveBytes - live_bytes_)
    stop(ErrorCode::kLimit, "the template needs more than ", kMaxLiveBytes, " bytes of memory");
  live_bytes_ += bytes;
  object.budget = this;
  object.cost += bytes;
}

Value Budget::adopt(Kind kind, std::shared_ptr<Object> object, size_t bytes, size_t inner_depth) {
  if (inner_depth >= kMaxValueDepth)
    stop(ErrorCode::kLimit, "a value nests more than ", kMaxValueDepth, " deep");
  step(kStepsPerObject);
  object->depth = inner_depth + 1;
  reserve(*object, kObjectBytes + bytes);
  return {kind, std::move(object)};
}

Value Budget::string(Text text, bool markup) {
  const size_t bytes = text.footprint();
  copied(bytes);
  step((bytes - text.size()) / (4 * sizeof(MarkedText::Range)));
  auto object = std::make_shared<String>();
  object->text = std::move(text);
  object->markup = markup;
  return adopt(Kind::kString, std::move(object), bytes, 0);
}

Value Budget::sequence(Kind kind, Values items) {
  check_item_count(items.size());
  step(items.size());
  size_t depth = 0;
  for (const Value& item : items) depth = std::max(depth, depth_of(item));
  const size_t bytes = items.capacity() * sizeof(Value);
  auto object = std::make_shared<Sequence>();
  object->items = std::move(items);
  return adopt(kind, std::move(object), bytes, depth);
}

Value Budget::dict(Entries entries) {
  step(entries.size());
  size_t depth = 0;
  for (const auto& [key, value] : entries) depth = std::max({depth, depth_of(key), depth_of(value)});
  const size_t bytes = entries.size() * kEntryBytes;
  auto object = std::make_shared<Dict>();
  object->entries = std::move(entries);
  return adopt(Kind::kDict, std::move(object), bytes, depth);
}

Value Budget::method(const Builtin& builtin, const Value& self) {
  auto object = std::make_shared<Callable>();
  object->builtin = &builtin;
  object->self = self;
  return adopt(Kind::kCallable, std::move(object), 0, depth_of(self));
}

Value Budget::empty_namespace() {
  Object& space = *namespaces_.emplace_back(std::make_shared<Dict>());
  reserve(space, 2 * kObjectBytes);
  // The value owns nothing, so a namespace may hold itself.
  return {Kind::kNamespace, std::shared_ptr<Object>(std::shared_ptr<Object>(), &space)};
}

void Budget::assign_member(const Value& space, const Value& key, Value value) {
  if (!space.is(Kind::kNamespace)) space.reject("a namespace");
  if (key.view().starts_with('_'))
    stop(ErrorCode::kTemplate, "a namespace's member may not start with an underscore: '", key.view(), "'");
  Dict& members = space.as<Dict>();
  const size_t before = members.entries.size();
  members.entries.set(*this, key, std::move(value));
  reserve(members, (members.entries.size() - before) * kEntryBytes);
}

void check_item_count(uint64_t count) {
  if (count > kMaxItems) stop(ErrorCode::kLimit, "a list or dict has more than ", kMaxItems, " items");
}

void add_item(Values& items, Value item) {
  check_item_count(items.size() + 1);
  items.push_back(std::move(item));
}

}  // namespace linnet::jinja
