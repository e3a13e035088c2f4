#include "cli/eval/answer_match.h"

#include <utf8proc.h>

#include <algorithm>

namespace linnet::cli {
namespace {

// Decomposed, so that both spellings of an accented letter agree. Empty for invalid UTF-8.
std::u32string folded(std::string_view text) {
  const auto fold_into = [&](std::vector<utf8proc_int32_t>& out) {
    return utf8proc_decompose(
        reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), out.data(), std::ssize(out),
        static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD));
  };
  std::vector<utf8proc_int32_t> letters;
  letters.resize(std::max<utf8proc_ssize_t>(fold_into(letters), 0));
  fold_into(letters);
  return {letters.begin(), letters.end()};
}

bool is_digit(char32_t letter) {
  return letter >= '0' && letter <= '9';
}

bool is_in(char32_t letter, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(letter));
  return category >= first && category <= last;
}

// Thai to Khmer, kana and Han leave no space between words.
bool is_unspaced(char32_t letter) {
  return (letter >= 0xE00 && letter < 0x10A0) || (letter >= 0x1780 && letter < 0x1800) ||
         (letter >= 0x3040 && letter < 0xA000) || (letter >= 0x20000 && letter < 0x40000);
}

bool continues_word(char32_t letter) {
  return is_in(letter, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NO) && !is_unspaced(letter);
}

size_t leading_digits(std::u32string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

bool starts_with_number(std::u32string_view text) {
  return leading_digits(text.substr(text.starts_with('.') ? 1 : 0)) > 0;
}

// Takes "1,200.50" off the front of `text`, and gives "1200.5". ".5" gives "0.5", and "1/2" is one number.
std::u32string take_number(std::u32string_view& text) {
  std::u32string number = text.starts_with('.') ? U"0" : U"";
  const auto take = [&](size_t skipped, size_t kept) {
    number += text.substr(skipped, kept);
    text.remove_prefix(skipped + kept);
  };
  take(0, leading_digits(text));
  while (text.starts_with(',') && leading_digits(text.substr(1)) == 3) take(1, 3);
  if (text.starts_with('.') && leading_digits(text.substr(1)) > 0) {
    take(0, 1 + leading_digits(text.substr(1)));
    number.erase(number.find_last_not_of('0') + 1);
    if (number.ends_with('.')) number.pop_back();
  }
  while (text.starts_with('/') && leading_digits(text.substr(1)) > 0)
    take(0, 1 + leading_digits(text.substr(1)));
  return number;
}

// Turns "-$5" into "$-5", which keeps the sign with its number.
std::u32string with_signs_on_numbers(std::u32string letters) {
  std::ranges::replace(letters, U'\u2212', U'-');
  for (size_t i = 0; i + 1 < letters.size(); ++i) {
    const bool follows_word = i > 0 && continues_word(letters[i - 1]);
    if (letters[i] == '-' && !follows_word &&
        is_in(letters[i + 1], UTF8PROC_CATEGORY_SC, UTF8PROC_CATEGORY_SC))
      std::swap(letters[i], letters[i + 1]);
  }
  return letters;
}

}  // namespace

std::vector<std::u32string> comparable_words(std::string_view text) {
  const std::u32string letters = with_signs_on_numbers(folded(text));
  std::vector<std::u32string> words;
  for (std::u32string_view rest = letters; !rest.empty();) {
    const char32_t first = rest.front();
    const char32_t before = rest.size() < letters.size() ? letters[letters.size() - rest.size() - 1] : U' ';
    const bool is_sign = first == '-' && !continues_word(before) && starts_with_number(rest.substr(1));
    const bool is_point = !continues_word(before) && before != '.' && starts_with_number(rest);
    if (is_sign || is_point || continues_word(first)) {
      if (is_sign) rest.remove_prefix(1);
      std::u32string& word = words.emplace_back(is_sign ? U"-" : U"");
      if (starts_with_number(rest)) word += take_number(rest);
      for (; !rest.empty() && continues_word(rest.front()); rest.remove_prefix(1)) word += rest.front();
    } else {
      const bool is_symbol = first == '#' || is_in(first, UTF8PROC_CATEGORY_SM, UTF8PROC_CATEGORY_SO);
      if (is_symbol || is_in(first, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NO)) words.emplace_back(1, first);
      rest.remove_prefix(1);
    }
  }
  return words;
}

bool contains_answer(std::string_view reply, std::string_view answer) {
  const std::vector<std::u32string> words = comparable_words(reply);
  return !std::ranges::search(words, comparable_words(answer)).empty();
}

}  // namespace linnet::cli
