#include "grammar/schema/numbers.h"

#include <algorithm>
#include <charconv>

#include "grammar/regex.h"

namespace linnet {
namespace {

// An int64_t holds any integer of the first many digits. Numbers of the second many are all different
// doubles, so rounding cannot carry one onto a strict bound or an integer.
constexpr size_t kIntegerDigits = 18, kExactDigits = 15, kLooseDigits = 22;

int sign_of(auto a, auto b) {
  return (a > b) - (a < b);
}

// Of texts that are numbers with no exponent, and not minus zero.
Result<Dfa> within_bound(const Bound& bound) {
  struct Read {
    bool is_negative = false, in_fraction = false;
    size_t digits = 0;  // Of this part, while they matter.
    int order = 0;      // Of its size against the bound's, by the digits so far.
    auto operator<=>(const Read&) const = default;
  };
  const std::string &whole = bound.value.whole, &fraction = bound.value.fraction;
  const auto after_whole = [&](const Read& read) {
    const int order = read.digits == whole.size() ? read.order : sign_of(read.digits, whole.size());
    return Read{read.is_negative, true, 0, order};
  };
  return explore(Read(), [&](const Read& read, const auto& edge) {
    if (read == Read()) edge('-', '-', Read{true});
    if (!read.in_fraction) edge('.', '.', after_whole(read));
    const std::string& digits = read.in_fraction ? fraction : whole;
    for (char digit = '0'; digit <= '9'; ++digit) {
      Read next = read;
      if (next.order == 0)
        next.order = sign_of(digit, read.digits < digits.size() ? digits[read.digits] : '0');
      next.digits = read.in_fraction && next.order != 0
                        ? 0
                        : std::min(read.digits + 1, digits.size() + !read.in_fraction);
      edge(digit, digit, next);
    }
    const Read end = read.in_fraction ? read : after_whole(read);
    int order = end.order == 0 && end.digits < fraction.size() ? -1 : end.order;
    if (read.is_negative != bound.value.is_negative) order = 1;
    if (read.is_negative) order = -order;
    return order == 0 ? !bound.is_strict : (order < 0) == bound.is_upper;
  });
}

Result<Dfa> multiples_of(uint32_t divisor) {
  return explore(uint32_t{0}, [&](uint32_t remainder, const auto& edge) {
    edge('-', '-', remainder);
    for (uint32_t digit = 0; digit < 10; ++digit)
      edge('0' + digit, '0' + digit, (10 * remainder + digit) % divisor);
    return remainder == 0;
  });
}

Result<Dfa> plain_numbers(bool integers, size_t integer_digits, bool fractions, size_t digits) {
  struct Read {
    bool is_negative = false, is_zero = true, ends_in_zero = false;
    size_t whole_digits = 0;
    std::optional<size_t> room;  // For digits, once past the point.
    bool lacks_digit = true;
    auto operator<=>(const Read&) const = default;
  };
  return explore(Read(), [&](const Read& read, const auto& edge) {
    if (read == Read()) edge('-', '-', Read{true});
    if (fractions && !read.room && !read.lacks_digit && read.whole_digits < digits) {
      edge('.', '.',
           Read{read.is_negative, read.is_zero, false, 0, digits - (read.is_zero ? 0 : read.whole_digits)});
    }
    const bool has_room = read.room
                              ? *read.room > 0
                              : read.lacks_digit || (!read.is_zero && read.whole_digits < integer_digits);
    for (const bool is_zero : {true, false}) {
      Read next = {read.is_negative && read.is_zero && is_zero, read.is_zero && is_zero,
                   is_zero && !integers};
      next.lacks_digit = false;
      if (read.room) next.room = *read.room - 1;
      if (!read.room) next.whole_digits = read.whole_digits + 1;
      if (has_room) edge(is_zero ? '0' : '1', is_zero ? '0' : '9', next);
    }
    return !read.lacks_digit && !read.is_negative && (integers || (read.room && !read.ends_in_zero));
  });
}

}  // namespace

Decimal Decimal::parse(std::string_view text) {
  Decimal number = {text.starts_with('-')};
  text.remove_prefix(number.is_negative);
  int exponent = 0;
  if (const size_t at = text.find_first_of("eE"); at != std::string_view::npos) {
    std::from_chars(text.data() + at + 1 + (text[at + 1] == '+'), text.data() + text.size(), exponent);
    text = text.substr(0, at);
  }
  const size_t margin = std::abs(exponent) + 1,
               point = margin + std::min(text.find('.'), text.size()) + exponent;
  std::string digits = concat(std::string(margin, '0'), text, std::string(margin, '0'));
  std::erase(digits, '.');
  const size_t first = std::min(digits.find_first_not_of('0'), point - 1);
  number.whole = digits.substr(first, point - first);
  number.fraction = digits.substr(point);
  number.fraction.resize(number.fraction.find_last_not_of('0') + 1);
  number.is_negative &= number.whole != "0" || !number.fraction.empty();
  return number;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (is_negative != other.is_negative) return other.is_negative <=> is_negative;
  const auto size = [](const Decimal& one) { return std::tuple(one.whole.size(), one.whole, one.fraction); };
  return is_negative ? size(other) <=> size(*this) : size(*this) <=> size(other);
}

bool Bound::admits(const Decimal& number) const {
  return number == value ? !is_strict : (number < value) == is_upper;
}

Result<Dfa> number_dfa(const NumberRange& range) {
  const bool fractions = range.fractions && range.divisors.empty();
  if (range.integers && fractions && range.bounds.empty())
    return compile_regex(R"(-?(0|[1-9]\d{0,17})(\.\d{1,22})?([eE][-+]?\d\d?)?)");
  const bool is_exact = !range.integers || std::ranges::any_of(range.bounds, &Bound::is_strict);
  size_t integer_digits = kIntegerDigits, digits = is_exact ? kExactDigits : kLooseDigits;
  for (const Bound& bound : range.bounds) {
    const auto& [is_negative, whole, fraction] = bound.value;
    // Only a bound that shuts out the short numbers calls for longer ones.
    if (bound.admits(Decimal::parse("0"))) continue;
    integer_digits = std::max(integer_digits, whole.size() + 1);
    if (std::ranges::any_of(range.bounds, [&](const Bound& other) {
          return other.value == bound.value && other.is_upper != bound.is_upper;
        }))
      digits = whole.size() + fraction.size();
  }
  LINNET_ASSIGN(Dfa dfa, plain_numbers(range.integers, integer_digits, fractions, digits));
  for (const Bound& bound : range.bounds) {
    LINNET_ASSIGN(const Dfa within, within_bound(bound));
    LINNET_ASSIGN(dfa, intersection(dfa, within));
  }
  for (const uint32_t divisor : range.divisors) {
    LINNET_ASSIGN(const Dfa multiples, multiples_of(divisor));
    LINNET_ASSIGN(dfa, intersection(dfa, multiples));
  }
  return dfa;
}

}  // namespace linnet
