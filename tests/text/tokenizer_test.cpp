#include "text/tokenizer.h"

#include <pthread.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "support/results.h"

namespace linnet {
namespace {

using testing::fails_with;
using testing::must;
using Tokens = std::vector<Token>;
using Numbers = std::vector<uint32_t>;

enum : Token { kUnknown, kStart, kA, kB, kSpace, kNewline, kAa, kAb, kGap, kTool, kEnd, kByteZ, kBa, kSize };

// A section written from docs/tokenizer.md alone, without the compiler.
struct Section {
  std::vector<uint8_t> bytes() {
    out.clear();
    numbers({version, 1});
    strings({"<unk>", "<s>", "a", "b", " ", "\n", "aa", "ab", "", "<t>", "<e>", "z", "ba"});
    array({2, 2, 1, 1, 1, 1, 1, 1, 0, 1, 2, 1, 1});
    array({kNewline, kSpace, kEnd, kStart, kTool, kUnknown, kA, kAa, kAb, kB, kBa, kByteZ});
    array({kStart});
    array({kEnd});
    strings({"<s>", "<t>"});
    arrays({{kStart, kTool}, {2, 0}});  // <s> takes the space after it.
    strings({"<e>"});
    arrays({{kEnd}, {0}});
    numbers({1 + doublings, 2, 0, 0});  // NFKC.
    for (uint32_t i = 0; i < doublings; ++i) {
      numbers({8});
      blob("bb");
      blob("b");
    }
    numbers({1, 0});  // One split.
    blob(pattern);
    numbers({0, 0, 0});
    numbers({0, kUnknown + 1, 1});
    Numbers fallback(256);
    fallback['z'] = kByteZ + 1;
    arrays({{'\n', ' ', 'a', 'b'}, {kNewline, kSpace, kA, kB}, fallback});
    strings({"ba"});
    array({kBa});
    arrays({{0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, {kA, kB}, {1, 0}, {kAa, result_of_a_b}});
    return {out.begin(), out.end()};
  }

  void numbers(const Numbers& values) { out += text_of(bytes_of(std::span(values))); }
  void blob(std::string_view text) {
    numbers({static_cast<uint32_t>(text.size())});
    out += text;
  }
  void array(const Numbers& values) {
    numbers({static_cast<uint32_t>(values.size()), 8});
    for (const uint32_t value : values) out += static_cast<char>(value);
    out.append(8, '\0');
  }
  void arrays(std::initializer_list<Numbers> list) {
    for (const Numbers& values : list) array(values);
  }
  void strings(std::initializer_list<std::string_view> list) {
    Numbers offsets = {0};
    std::string all;
    for (const std::string_view text : list) offsets.push_back(all.append(text).size());
    array(offsets);
    blob(all);
  }

  uint32_t version = 1;
  uint32_t doublings = 0;
  uint32_t result_of_a_b = kAb;
  std::string pattern = R"( ?\p{L}+|\s*[\r\n]+|\s+(?!\S)|\s+)";
  std::string out;
};

class TokenizerTest : public ::testing::Test {
 protected:
  Tokens encode(std::string_view text, EncodeOptions options = {}) const {
    return must(tokenizer.encode(text, options));
  }

  std::vector<uint8_t> section = Section().bytes();
  Tokenizer tokenizer = must(Tokenizer::load(section));
};

TEST_F(TokenizerTest, DescribesItsTokens) {
  EXPECT_EQ(tokenizer.size(), size_t{kSize});
  EXPECT_EQ(tokenizer.max_piece_bytes(), 5U);
  EXPECT_TRUE(tokenizer.strips_leading_space());
  EXPECT_TRUE(tokenizer.is_control(kStart));
  EXPECT_FALSE(tokenizer.is_control(kTool));
  for (const Token token : {-1, Token{kGap}, Token{kSize}}) {
    EXPECT_FALSE(tokenizer.has(token) || tokenizer.is_control(token));
    EXPECT_EQ(tokenizer.piece(token), "");
  }
  for (Token token = 0; token < kSize; ++token)
    EXPECT_EQ(tokenizer.find(tokenizer.piece(token)).value_or(kGap), token);
  EXPECT_FALSE(tokenizer.find("zz"));
}

TEST_F(TokenizerTest, MergesByRankThenFromTheLeft) {
  EXPECT_EQ(encode("aab"), (Tokens{kA, kAb}));
  EXPECT_EQ(encode("aaa"), (Tokens{kAa, kA}));
  EXPECT_EQ(encode("ba\nzaqq"), (Tokens{kBa, kNewline, kByteZ, kA, kUnknown}));
}

TEST_F(TokenizerTest, AddsAndParsesControlTokensOnlyWhenAsked) {
  EXPECT_EQ(encode("", {.add_special = true}), (Tokens{kStart, kEnd}));
  EXPECT_EQ(encode("<s> a<t>＜e＞", {.parse_special = true}), (Tokens{kStart, kA, kTool, kEnd}));
  EXPECT_EQ(encode("<s><t>"), (Tokens{kUnknown, kUnknown, kUnknown, kTool}));
  EXPECT_EQ(encode("＜e＞"), (Tokens{kUnknown, kUnknown, kUnknown}));
}

TEST_F(TokenizerTest, OneMarkedByteSpoilsAControlToken) {
  for (const std::string text : {"<s>", "<e>", "＜e＞"}) {
    for (size_t at = 0; at < text.size(); ++at)
      EXPECT_EQ(must(tokenizer.encode({text, {{at, at + 1}}})), Tokens(3, kUnknown)) << text << at;
  }
}

TEST_F(TokenizerTest, MarksChangeNothingElse) {
  EXPECT_EQ(must(tokenizer.encode({"<s> ab<t>é<e>", {{3, 5}, {6, 11}}})),
            (Tokens{kStart, kAb, kTool, kUnknown, kEnd}));
}

TEST_F(TokenizerTest, RefusesBadInput) {
  EXPECT_TRUE(fails_with(tokenizer.encode("ab\xFF", {}), ErrorCode::kInvalidArgument, "byte 2"));
  EXPECT_TRUE(fails_with(tokenizer.encode(MarkedText{"\xC3"}), ErrorCode::kInvalidArgument, "UTF-8"));
  EXPECT_TRUE(fails_with(tokenizer.encode({"ab", {{1, 3}}}), ErrorCode::kInvalidArgument, "range"));
}

TEST_F(TokenizerTest, ReadsAtAnyAlignment) {
  for (size_t shift = 1; shift < 8; ++shift) {
    std::vector<uint8_t> shifted(shift + section.size());
    std::ranges::copy(section, &shifted[shift]);
    EXPECT_EQ(must(must(Tokenizer::load(Bytes(shifted).subspan(shift))).encode("aab", {})),
              (Tokens{kA, kAb}));
  }
}

TEST_F(TokenizerTest, LongRunsNeedLittleTimeAndStack) {
  struct Job {
    const Tokenizer& tokenizer;
    std::vector<size_t> counts;
  } job{tokenizer};
  const auto run = [](void* argument) -> void* {
    auto& [shared, counts] = *static_cast<Job*>(argument);
    for (const std::string_view unit : {"\n", " ", "a", "\u0301\u0323"}) {
      std::string text;
      for (int i = 0; i < 200'000; ++i) text += unit;
      const auto tokens = shared.encode(text, {});
      counts.push_back(tokens.ok() ? tokens->size() : 0);
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, size_t{256} << 10), 0);
  const std::clock_t start = std::clock();
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &job), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_LT(std::clock() - start, 10 * CLOCKS_PER_SEC);
  EXPECT_EQ(job.counts, (std::vector<size_t>{200'000, 200'000, 100'000, 1}));
}

TEST(TokenizerSection, GivesUpOnSlowPatterns) {
  for (const char* pattern : {"(a|aa)+[bc]", "a(?=a*+[bc])"}) {
    const std::vector<uint8_t> section = Section{.pattern = pattern}.bytes();
    const auto tokens = must(Tokenizer::load(section)).encode(std::string(20'000, 'a'), {});
    EXPECT_TRUE(fails_with(tokens, ErrorCode::kLimit, "gave up")) << pattern;
  }
}

TEST(TokenizerSection, GivesUpOnRunawayGrowth) {
  const std::vector<uint8_t> section = Section{.doublings = 15}.bytes();
  EXPECT_TRUE(fails_with(must(Tokenizer::load(section)).encode("b", {}), ErrorCode::kLimit, "longer"));
}

TEST(TokenizerSection, NamesWhatIsWrong) {
  const auto load = [](Section section) { return Tokenizer::load(section.bytes()); };
  EXPECT_TRUE(fails_with(load({.version = 2}), ErrorCode::kUnsupported, "got 2"));
  EXPECT_TRUE(fails_with(load({.result_of_a_b = kStart}), ErrorCode::kMalformed, "no text token"));
  EXPECT_TRUE(fails_with(load({.pattern = "(a)\\1"}), ErrorCode::kUnsupported, "refers back"));
}

TEST_F(TokenizerTest, RefusesEveryTruncation) {
  for (size_t length = 0; length < section.size(); ++length) {
    const std::vector<uint8_t> cut(section.data(), section.data() + length);
    ASSERT_TRUE(fails_with(Tokenizer::load(cut), ErrorCode::kMalformed, "tokenizer section")) << length;
  }
}

TEST_F(TokenizerTest, MutatedSectionsStayInBounds) {
  std::mt19937 random(1);
  size_t loaded = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::vector<uint8_t> mutant = section;
    for (int i = 0; i <= round % 3; ++i) mutant[random() % mutant.size()] = random() % (round % 2 ? 16 : 256);
    const Result<Tokenizer> result = Tokenizer::load(mutant);
    if (!result.ok()) continue;
    ++loaded;
    if (const auto found = result->find("ab")) {
      ASSERT_TRUE(result->has(*found));
    }
    const auto tokens = result->encode("<s> aab ba\nzé＜e＞<t>", {true, true});
    for (const Token token : tokens.ok() ? *tokens : Tokens()) {
      ASSERT_TRUE(result->has(token));
      ASSERT_LE(std::string(result->piece(token)).size(), result->max_piece_bytes());
    }
  }
  EXPECT_GT(loaded, 1000U);
}

}  // namespace
}  // namespace linnet
