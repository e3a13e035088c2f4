#pragma once

#include "text/jinja/value.h"

// Reading the parts of a value, by the rules of Jinja's immutable sandbox.
namespace linnet::jinja {

// `object.name`: a method before an item. Undefined if there is neither.
Value get_attribute(Budget& budget, const Value& object, std::string_view name);
// `object[key]`: an item before a method.
Value get_item(Budget& budget, const Value& object, const Value& key);
// A bound that was left out is none.
Value get_slice(Budget& budget, const Value& object, const Value& start, const Value& end,
                const Value& stride);

size_t length_of(Budget& budget, const Value& value);
// A value whose items() are what a loop over `value` sees. Uses up a generator.
Value iterate(Budget& budget, const Value& value);
// The pairs of a dict, as a sequence of this kind.
Value pairs_of(Budget& budget, const Value& dict, Kind kind);

}  // namespace linnet::jinja
