#include "text/tokenizer/unicode_forms.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/utf8.h"

// utf8proc supplies the tables only. Its whole-string functions would lose the origins, and take quadratic
// time to order a long run of marks.
namespace linnet::tokenizing {
namespace {

struct Character {
  int32_t point;
  uint8_t combining_class;  // 0 for a starter.
  ByteOrigin origin;
};

template <typename Visit>
void for_each_character(const TracedText& text, const Visit& visit) {
  for (size_t at = 0; at < text.bytes.size();) {
    const Utf8Step step = decode_utf8(std::string_view(text.bytes).substr(at));
    visit(static_cast<int32_t>(step.code_point), text.origin_of({at, at + step.length}));
    at += step.length;
  }
}

void append_character(TracedText& text, int32_t point, ByteOrigin origin) {
  append_utf8(text.bytes, point);
  text.origins.resize(text.bytes.size(), origin);
}

std::vector<Character> decompose(const TracedText& text, bool compatibility) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
  std::vector<Character> characters;
  characters.reserve(text.bytes.size());
  std::array<int32_t, 32> parts{};  // U+FDFA has the most, 18.
  for_each_character(text, [&](int32_t point, ByteOrigin origin) {
    int boundary = 0;
    const ptrdiff_t count = utf8proc_decompose_char(point, parts.data(), parts.size(), options, &boundary);
    for (ptrdiff_t i = 0; i < std::min(count, std::ssize(parts)); ++i) {
      const auto combining_class = static_cast<uint8_t>(utf8proc_get_property(parts[i])->combining_class);
      characters.push_back({parts[i], combining_class, origin});
    }
  });
  return characters;
}

void order_marks(std::vector<Character>& characters) {
  for (size_t begin = 0, end = 0; begin < characters.size(); begin = ++end) {
    while (end < characters.size() && characters[end].combining_class != 0) ++end;
    if (end - begin < 2) continue;
    // std::stable_sort would do, but Clang rejects a deprecated call in that of libstdc++ 12.
    std::multimap<uint8_t, Character> by_class;
    for (size_t i = begin; i < end; ++i) by_class.emplace(characters[i].combining_class, characters[i]);
    for (const auto& [combining_class, mark] : by_class) characters[begin++] = mark;
  }
}

std::optional<int32_t> composite_of(int32_t starter, int32_t next) {
  constexpr int32_t kFirstMark = 0x300;
  constexpr int32_t kVowelBeforeHangulTails = 0x11A7;  // Some versions of utf8proc swallow it as a tail.
  if (next < kFirstMark || next == kVowelBeforeHangulTails) return std::nullopt;
  int32_t pair[] = {starter, next};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(pair, 2, options) != 1) return std::nullopt;
  return pair[0];
}

void compose(std::vector<Character>& characters) {
  Character* starter = nullptr;
  size_t kept = 0;
  for (const Character next : characters) {
    if (starter) {
      const Character& last = characters[kept - 1];
      const bool blocked = &last != starter && last.combining_class >= next.combining_class;
      if (const auto composite = blocked ? std::nullopt : composite_of(starter->point, next.point)) {
        starter->point = *composite;
        starter->origin |= next.origin;
        continue;
      }
    }
    if (next.combining_class == 0) starter = &characters[kept];
    characters[kept++] = next;
  }
  characters.resize(kept);
}

}  // namespace

TracedText to_normal_form(const TracedText& text, NormalForm form) {
  std::vector<Character> characters = decompose(text, form.compatibility);
  order_marks(characters);
  if (form.composed) compose(characters);
  TracedText result;
  for (const Character character : characters) append_character(result, character.point, character.origin);
  return result;
}

TracedText to_lowercase(const TracedText& text) {
  constexpr int32_t kCapitalIWithDot = 0x130;  // The one letter whose lower case is two characters.
  constexpr int32_t kDotAbove = 0x307;
  TracedText result;
  for_each_character(text, [&](int32_t point, ByteOrigin origin) {
    append_character(result, utf8proc_tolower(point), origin);
    if (point == kCapitalIWithDot) append_character(result, kDotAbove, origin);
  });
  return result;
}

}  // namespace linnet::tokenizing
