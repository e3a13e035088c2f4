#pragma once

#include "grammar/dfa.h"

namespace linnet {

// A number by its decimal digits, so that bounds are exact.
struct Decimal {
  bool is_negative = false;
  std::string whole, fraction;  // With no needless zeros, but "0" for no whole part.

  // Of a number in JSON's notation, with an exponent that a double could have.
  static Decimal parse(std::string_view text);
  std::strong_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal&) const = default;
};

struct Bound {
  Decimal value;
  bool is_upper = false, is_strict = false;

  bool admits(const Decimal& number) const;
};

struct NumberRange {
  bool integers = true, fractions = true;
  std::vector<Bound> bounds;
  std::vector<uint32_t> divisors;  // They leave only integers.
};

// Such numbers in JSON, with no more digits than parsers keep.
Result<Dfa> number_dfa(const NumberRange& range);

}  // namespace linnet
