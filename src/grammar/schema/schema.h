#pragma once

#include <deque>
#include <memory>

#include "grammar/expression.h"
#include "grammar/schema/numbers.h"

namespace linnet {

using SchemaId = uint32_t;

// A JSON Schema in fewer keywords. A value must meet every field; each but `kinds` and the last four says
// nothing of values of other kinds.
struct Schema {
  enum Kind : uint8_t {
    kNull = 1,
    kTrue = 2,
    kFalse = 4,
    kInteger = 8,
    kFraction = 16,
    kString = 32,
    kArray = 64,
    kObject = 128,
    kNumber = kInteger | kFraction,
    kAnyKind = 255
  };
  static constexpr SchemaId kAnything = 0, kNothing = 1;

  struct Count {
    size_t least = 0, most = kUnbounded;

    void narrow(const Count& other) { *this = {std::max(least, other.least), std::min(most, other.most)}; }
    bool is_free() const { return least == 0 && most == kUnbounded; }
    auto operator<=>(const Count&) const = default;
  };
  struct Texts {
    std::shared_ptr<const Dfa> dfa;
    bool is_complete = true;  // If not, some other strings would be right too.
  };
  struct Property {
    std::string name;
    SchemaId value;
  };

  std::string place;  // A JSON pointer, for messages.
  uint8_t kinds = kAnyKind;
  std::vector<Bound> bounds;
  std::vector<uint32_t> divisors;
  Count length;
  std::vector<Texts> texts;
  Count item_count;
  std::vector<SchemaId> first_items;
  SchemaId later_items = kAnything;
  Count property_count;
  std::vector<Property> properties;
  std::vector<std::string> required;
  SchemaId other_properties = kAnything, property_names = kAnything;
  // Its author listed properties and did not speak of others. They are valid, but no one wants them made up.
  bool lists_its_properties = false;

  std::vector<SchemaId> all_of;
  std::vector<std::vector<SchemaId>> any_of;
  std::vector<SchemaId> one_of;
  std::optional<SchemaId> excluded;
};

// Adding one moves no other.
class Schemas {
 public:
  Schemas() : all_({{}, {.kinds = 0}}) {}

  SchemaId add(Schema schema) {
    all_.push_back(std::move(schema));
    return all_.size() - 1;
  }
  Schema& operator[](SchemaId id) { return all_[id]; }
  const Schema& operator[](SchemaId id) const { return all_[id]; }
  size_t size() const { return all_.size(); }
  uint8_t common_kinds(std::span<const SchemaId> ids) const {
    uint8_t kinds = Schema::kAnyKind;
    for (const SchemaId id : ids) kinds &= all_[id].kinds;
    return kinds;
  }

 private:
  std::deque<Schema> all_;
};

}  // namespace linnet
