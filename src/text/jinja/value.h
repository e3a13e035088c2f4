#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "text/jinja/failure.h"
#include "text/jinja/text.h"

namespace linnet::jinja {

class Budget;
class Entries;
struct Builtin;
struct Statement;

enum class Kind : uint8_t {
  kUndefined,
  kNone,
  kBool,
  kInt,
  kWideInt,  // From JSON, above the range of kInt. It can be printed and compared.
  kFloat,
  kString,
  // These seven are held by a Sequence.
  kList,
  kTuple,
  kRange,
  kKeys,
  kValues,
  kItems,
  kGenerator,  // What `map` and `select` give: always true, without a length, and used up by reading.
  kDict,
  kNamespace,
  kLoop,
  kCallable,
};

// What a Value points to. An object refers only to older ones, so there are no cycles; namespaces, which
// can change, are owned by the Budget instead.
struct Object {
  Object() = default;
  Object(const Object&) = delete;
  ~Object();

  Budget* budget = nullptr;  // Null for a template's constants.
  size_t cost = 0;           // Bytes to give back to the budget.
  size_t depth = 0;          // Bounds the recursion of destructors.
};

// A Python value. Cheap to copy. Asking for the wrong kind's content throws, as Python would.
class Value {
 public:
  Value() = default;
  Value(Kind kind, std::shared_ptr<Object> object) : kind_(kind), object_(std::move(object)) {}

  // `name` serves error messages and must outlive the value.
  static Value undefined(const char* name);
  static Value none() { return {Kind::kNone, nullptr}; }
  static Value boolean(bool truth);
  static Value integer(int64_t number);
  static Value count(size_t number) { return integer(static_cast<int64_t>(number)); }
  static Value unsigned_integer(uint64_t number);
  static Value real(double number);
  // An unmarked string that belongs to no budget.
  static Value constant(std::string_view bytes);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_integer() const { return is(Kind::kBool) || is(Kind::kInt); }
  bool is_number() const { return kind_ >= Kind::kBool && kind_ <= Kind::kFloat; }
  bool has_items() const { return kind_ >= Kind::kList && kind_ <= Kind::kGenerator; }
  bool is_indexable() const { return kind_ >= Kind::kList && kind_ <= Kind::kRange; }
  bool is_markup() const;
  bool truthy() const;
  std::string_view type_name() const;
  const Object* object() const { return object_.get(); }

  int64_t as_integer() const;
  uint64_t as_wide_integer() const { return static_cast<uint64_t>(scalar_.integer); }
  double as_real() const;
  const Text& text() const;
  std::string_view view() const { return text().view(); }
  const std::vector<Value>& items() const;
  const Entries& entries() const;
  // Unchecked: the kind must be one that T holds.
  template <typename T>
  T& as() const {
    return static_cast<T&>(*object_);
  }

  // Throws the error for finding this value where `wanted` should be.
  [[noreturn]] void reject(std::string_view wanted) const;

 private:
  Kind kind_ = Kind::kUndefined;
  union {
    const char* name;
    int64_t integer;
    double real;
  } scalar_{};
  std::shared_ptr<Object> object_;
};

using Values = std::vector<Value>;

// Keys and values in the order of insertion.
class Entries {
 public:
  struct Entry {
    Value key, value;
  };

  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  const Value* find(Budget& budget, std::string_view key) const;
  const Value* find(Budget& budget, const Value& key) const;
  void set(Budget& budget, const Value& key, Value value);

 private:
  static constexpr size_t kMaxWithoutIndex = 16;

  // Both give size() for a missing key.
  size_t position(Budget& budget, std::string_view key) const;
  size_t position(Budget& budget, const Value& key) const;

  std::vector<Entry> entries_;
  std::map<std::string_view, size_t> index_;  // String keys of a large dict; views into `entries_`' keys.
};

struct String : Object {
  Text text;
  bool markup = false;  // From `safe` or `escape`: what is added to it gets HTML escapes, as in Jinja.
};

struct Sequence : Object {
  Values items;
  size_t consumed = 0;  // Of a generator.
};

// Also holds a namespace.
struct Dict : Object {
  Entries entries;
};

// A builtin bound to `self`, or a macro.
struct Callable : Object {
  const Builtin* builtin = nullptr;
  Value self;
  const Statement* macro = nullptr;
  size_t scope = 0;  // Where the macro was defined, and that scope's serial number.
  uint64_t scope_serial = 0;
};

// Makes the values of one rendering, and bounds its time, memory and stack. It must outlive them.
class Budget {
 public:
  explicit Budget(uint64_t max_steps = kMaxSteps) : max_steps_(max_steps) {}
  Budget(const Budget&) = delete;

  void step(uint64_t count = 1) {
    steps_ += count;
    if (steps_ > max_steps_) stop(ErrorCode::kLimit, "the template takes more than ", max_steps_, " steps");
  }
  void copied(size_t bytes) { step(1 + bytes / kBytesCopiedPerStep); }
  void scanned(size_t bytes) { step(1 + bytes / kBytesScannedPerStep); }
  // Every recursive function calls this first.
  void descend() {
    stack_.check();
    step();
  }

  Value string(Text text, bool markup = false);
  Value string(std::string_view unmarked) { return string(Text(unmarked)); }
  Value sequence(Kind kind, Values items);
  Value list(Values items) { return sequence(Kind::kList, std::move(items)); }
  Value dict(Entries entries);
  Value method(const Builtin& builtin, const Value& self);
  Value empty_namespace();
  void assign_member(const Value& space, const Value& key, Value value);
  // Accounts for an object of `bytes` that refers to values of at most `inner_depth`.
  Value adopt(Kind kind, std::shared_ptr<Object> object, size_t bytes, size_t inner_depth);

 private:
  friend struct Object;
  void reserve(Object& object, size_t bytes);

  uint64_t max_steps_;
  uint64_t steps_ = 0;
  size_t live_bytes_ = 0;
  StackGuard stack_;
  std::vector<std::shared_ptr<Object>> namespaces_;  // Last, so that it goes before the counters.
};

inline size_t depth_of(const Value& value) {
  return value.object() ? value.object()->depth : 0;
}

void check_item_count(uint64_t count);
// push_back, within kMaxItems.
void add_item(Values& items, Value item);

}  // namespace linnet::jinja
