#include "grammar/matcher.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "base/utf8.h"
#include "grammar/source.h"
#include "grammar/utf8_ranges.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

constexpr Token kEnd = 256, kControl = 257;

// The bytes, an end token, a control token, and then these.
Vocabulary vocabulary_with(const std::vector<std::string>& pieces) {
  std::vector<std::string> texts(256);
  for (size_t byte = 0; byte < texts.size(); ++byte) texts[byte] = std::string(1, static_cast<char>(byte));
  texts.insert(texts.end(), {"<end>", "<tool>"});
  texts.insert(texts.end(), pieces.begin(), pieces.end());
  std::vector<Vocabulary::Entry> entries(texts.size());
  for (Token token = 0; token < std::ssize(texts); ++token)
    entries[token] = {texts[token], token == kEnd || token == kControl, token == kEnd};
  return Vocabulary(entries);
}

std::vector<std::string> random_pieces(std::mt19937& random) {
  const std::vector<std::string> parts = {"a",  "b",  "name", "id",   "0",    "12",   ".",     "-",
                                          " ",  "\n", "\"",   "\\",   "{",    "}",    "[",     "]",
                                          ":",  ",",  "(",    ")",    "true", "null", "u00",   "é",
                                          "中", "😀", "\xE4", "\xB8", "\xAD", "\x7F", "<tool>"};
  std::vector<std::string> pieces(1500);
  for (std::string& piece : pieces) {
    const size_t count = random() % 20 == 0 ? 8 + random() % 22 : 1 + random() % 4;
    for (size_t i = 0; i < count; ++i) piece += parts[random() % (count > 4 ? 9 : parts.size())];
  }
  return pieces;
}

Automaton automaton_of(const GrammarSource& source, const Vocabulary& vocabulary) {
  std::vector<std::string> ignored;
  return must(compile_automaton(source, vocabulary, ignored));
}

// Each way through the automaton as a whole stack of states and counts, with no table and no short cut.
class BruteForce {
 public:
  explicit BruteForce(const Automaton& automaton) : automaton_(&automaton) { add({{automaton.start(), 0}}); }

  bool can_end() const { return stacks_.contains({}); }
  bool is_dead() const { return stacks_.empty(); }
  BruteForce after(std::string_view bytes) const {
    BruteForce next = *this;
    for (const unsigned char byte : bytes) {
      for (Stack stack : std::exchange(next.stacks_, {})) {
        if (stack.empty()) continue;
        for (const auto [low, high, target] : automaton_->reads(stack.back().first)) {
          stack.back() = {target, 0};
          if (byte >= low && byte <= high) next.add(stack);
        }
      }
    }
    return next;
  }

 private:
  using Stack = std::vector<std::pair<uint32_t, uint32_t>>;

  void add(const Stack& stack) {
    if (!stacks_.insert(stack).second || stack.empty()) return;
    const auto [id, count] = stack.back();
    const Automaton::State& state = automaton_->state(id);
    if (state.counts ? count >= state.least : state.accepts) add({stack.begin(), stack.end() - 1});
    if (state.counts && count == state.most) return;
    for (const auto [start, target] : automaton_->calls(id)) {
      Stack deeper = stack;
      deeper.back() = {target, count + state.counts};
      deeper.emplace_back(start, 0);
      add(deeper);
    }
  }

  const Automaton* automaton_;
  std::set<Stack> stacks_;
};

const GrammarSource kSources[] = {
    {GrammarSource::kJsonObject},
    {GrammarSource::kJsonSchema,
     R"({"type": "array", "minItems": 2, "items": {"maxLength": 30, "minLength": 3}})"},
    {GrammarSource::kJsonSchema, R"({"type": "string", "maxLength": 7})"},
    {GrammarSource::kJsonSchema,
     R"({"type": "object", "required": ["name"], "additionalProperties": {"minimum": -1.5, "type": "number"},
         "properties": {"id": {"pattern": "^[ab ]+é?$", "maxLength": 9}, "name": {"$ref": "#/properties/id"}}})"},
    {GrammarSource::kRegex, R"([^\n]{2,5}\n(a|ab|[^b-z])*\d)"},
    {GrammarSource::kGbnf,
     "root ::= item+ <tool>\nitem ::= \"(\" item* \")\" | word | word \",\"\nword ::= [a-z中]+"}};

TEST(Matcher, MasksEqualABruteForceCheckOfEachToken) {
  std::mt19937 random(1);
  const Vocabulary vocabulary = vocabulary_with(random_pieces(random));
  for (const GrammarSource& source : kSources) {
    const Automaton automaton = automaton_of(source, vocabulary);
    Matcher matcher(automaton, vocabulary);
    for (int steps = 0; steps < 14;) {
      must(matcher.restart());
      for (BruteForce slow(automaton); steps++ < 14;) {
        const TokenMask mask = must(matcher.mask());
        std::vector<Token> allowed;
        std::array<std::optional<BruteForce>, 256> after_first;
        for (Token token = 0; std::cmp_less(token, vocabulary.size()); ++token) {
          const std::string_view bytes = vocabulary.spelling(token);
          if (!bytes.empty() && !after_first[static_cast<uint8_t>(bytes[0])])
            after_first[static_cast<uint8_t>(bytes[0])] = slow.after(bytes.substr(0, 1));
          const bool fits = !bytes.empty() &&
                            !after_first[static_cast<uint8_t>(bytes[0])]->after(bytes.substr(1)).is_dead();
          ASSERT_EQ(has_token(mask, token), token == kEnd ? slow.can_end() : fits) << source.text << token;
          if (fits) allowed.push_back(token);
        }
        if (allowed.empty()) break;
        const Token token = allowed[random() % allowed.size()];
        must(matcher.accept(token));
        slow = slow.after(vocabulary.spelling(token));
      }
    }
  }
}

TEST(Matcher, ClosesInTheTokensThatItPromised) {
  std::mt19937 random(2);
  const Vocabulary vocabulary = vocabulary_with(random_pieces(random));
  for (const GrammarSource& source : kSources) {
    const Automaton automaton = automaton_of(source, vocabulary);
    Matcher matcher(automaton, vocabulary);
    for (int round = 0; round < 30; ++round) {
      must(matcher.restart());
      for (int step = 0; step < round && !matcher.is_closed();) {
        const auto token = static_cast<Token>(random() % vocabulary.size());
        if (token == kEnd || !has_token(must(matcher.mask()), token)) continue;
        must(matcher.accept(token));
        ++step;
      }
      size_t promised = 0, used = 0;
      while (!must(matcher.can_close_after({}, promised))) ++promised;
      for (; const auto token = must(matcher.closing_token()); ++used) must(matcher.accept(*token));
      EXPECT_TRUE(matcher.can_end());
      EXPECT_EQ(used, promised) << source.text;
    }
  }
}

TEST(Matcher, ForcesOnlyTokensThatNothingLongerCouldReplace) {
  const Vocabulary vocabulary = vocabulary_with({"temp", "erature", "\":", "\":1", "er"});
  const Automaton automaton = automaton_of({GrammarSource::kRegex, R"(temperature":\d)"}, vocabulary);
  Matcher matcher(automaton, vocabulary);
  must(matcher.restart());
  for (const std::string_view expected : {"temp", "erature"}) {
    const std::optional<Token> token = must(matcher.forced_token());
    ASSERT_EQ(token, vocabulary.find(expected));
    must(matcher.accept(*token));
  }
  EXPECT_EQ(must(matcher.forced_token()), std::nullopt);
}

TEST(Matcher, AControlTokenIsNoText) {
  const Vocabulary vocabulary = vocabulary_with({"<tool>"});
  for (const auto& [grammar, is_control] : {std::pair("root ::= .*", false),
                                            {"root ::= \"<tool>\"", false},
                                            {"root ::= <tool>", true},
                                            {"root ::= <[257]>", true}}) {
    const Automaton automaton = automaton_of({GrammarSource::kGbnf, grammar}, vocabulary);
    Matcher matcher(automaton, vocabulary);
    must(matcher.restart());
    EXPECT_EQ(has_token(must(matcher.mask()), kControl), is_control) << grammar;
    EXPECT_EQ(has_token(must(matcher.mask()), kControl + 1), !is_control) << grammar;
  }
}

TEST(Matcher, CountsExactlyPastTheSizeOfItsTable) {
  const Vocabulary vocabulary = vocabulary_with({std::string(10, 'a')});
  const Automaton automaton = automaton_of(
      {GrammarSource::kJsonSchema, R"({"items": {"minLength": 49995, "maxLength": 50000}})"}, vocabulary);
  Matcher matcher(automaton, vocabulary);
  must(matcher.restart());
  for (const Token token : {Token{'['}, Token{'"'}}) must(matcher.accept(token));
  for (size_t length = 0; length < 50000; length += 10) {
    if (length % 1000 == 990) {
      ASSERT_FALSE(has_token(must(matcher.mask()), '"')) << length;
    }
    must(matcher.accept(kControl + 1));
  }
  EXPECT_FALSE(has_token(must(matcher.mask()), 'a'));
  for (const Token token : {Token{'"'}, Token{']'}}) must(matcher.accept(token));
  EXPECT_TRUE(matcher.is_closed());
}

TEST(Matcher, TooManyReadingsOrTooDeepAStackIsALimit) {
  const Vocabulary vocabulary = vocabulary_with({});
  const auto take = [&](const std::string& grammar, size_t count) -> Status {
    const Automaton automaton = automaton_of({GrammarSource::kGbnf, grammar}, vocabulary);
    Matcher matcher(automaton, vocabulary);
    LINNET_TRY(matcher.restart());
    for (size_t i = 0; i < count; ++i) LINNET_TRY(matcher.accept('('));
    return {};
  };
  const std::string nested = R"g(root ::= "(" root? ")")g";
  EXPECT_TRUE(take(nested, 5000).ok());
  EXPECT_TRUE(take(R"(root ::= "(" root?)", 100000).ok());
  EXPECT_TRUE(fails_with(take(nested, 100000), ErrorCode::kLimit, "nested too deeply"));
  EXPECT_TRUE(fails_with(take("root ::= a | b\na ::= \"(\" root? \"a\"\nb ::= \"(\" root? \"b\"", 40),
                         ErrorCode::kLimit, "too many ways"));
}

TEST(Utf8Ranges, HoldExactlyTheirCharacters) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    const auto [low, high] =
        std::minmax<Symbol>({static_cast<Symbol>(random() % (kLastCharacter >> random() % 14)),
                             static_cast<Symbol>(random() % (kLastCharacter >> random() % 14))});
    Symbol next = low;
    for (const ByteRanges& bytes : utf8_ranges({{low, high}})) {
      std::string first, last;
      size_t count = 1;
      for (const SymbolRange& range : bytes) {
        first += static_cast<char>(range.low);
        last += static_cast<char>(range.high);
        count *= range.high - range.low + 1;
      }
      if (next >= 0xD800 && next < 0xE000) next = 0xE000;
      ASSERT_EQ(decode_utf8(first).code_point, next);
      next += count;
      ASSERT_EQ(decode_utf8(last).code_point, next - 1);
    }
    if (high < 0xD800 || high >= 0xE000) {
      EXPECT_EQ(next, high + 1);
    }
  }
}

}  // namespace
}  // namespace linnet::testing
