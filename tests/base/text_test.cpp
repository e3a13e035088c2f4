#include "base/json.h"
#include "base/utf8.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

using namespace std::string_view_literals;

TEST(Utf8, RejectsOverlongFormsSurrogatesAndValuesPastTheRange) {
  EXPECT_TRUE(is_valid_utf8("aé試😀\xF4\x8F\xBF\xBF"));
  for (const auto* bad :
       {"\xC0\x80", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80", "\xE8\xA9"}) {
    EXPECT_FALSE(is_valid_utf8(bad));
  }
  EXPECT_EQ(decode_utf8("\xF0\x9F\x98").kind, Utf8Step::kIncomplete);
}

TEST(Utf8, TextFilesReadTheSameHoweverTheyWereSaved) {
  EXPECT_EQ(must(decode_text_file("\xEF\xBB\xBFé試😀")), "é試😀");
  EXPECT_EQ(must(decode_text_file("\xFF\xFE\xE9\x00\x66\x8A\x3D\xD8\x00\xDE"sv)), "é試😀");
  EXPECT_EQ(must(decode_text_file("\xFE\xFF\x00\xE9\x8A\x66\xD8\x3D\xDE\x00"sv)), "é試😀");
  EXPECT_TRUE(fails_with(decode_text_file("one\ncaf\xE9 "), ErrorCode::kMalformed, "line 2"));
  EXPECT_EQ(with_unix_line_ends("a\r\nb\rc\n"), "a\nb\nc\n");
}

TEST(Json, KeepsKeyOrderAndTheLastOfARepeatedKey) {
  EXPECT_EQ(dump_json(must(parse_json(R"({"z":1,"a":[2,{}],"z":3})"))), R"({"z":3,"a":[2,{}]})");
}

TEST(Json, RefusesDeepNestingAndNamesThePlaceOfBadSyntax) {
  EXPECT_TRUE(fails_with(parse_json(std::string(100000, '[')), ErrorCode::kLimit, "128"));
  EXPECT_TRUE(fails_with(parse_json("{\n\"a\": }"), ErrorCode::kMalformed, "line 2"));
}

TEST(Json, MembersAreTypeAndRangeChecked) {
  const Json object = must(parse_json(R"({"n":-1,"whole":4.0,"none":null,"text":"x"})"));
  EXPECT_EQ(must(member<uint32_t>(object, "whole")), 4u);
  EXPECT_EQ(must(member_or<int32_t>(object, "none", 7)), 7);
  EXPECT_TRUE(
      fails_with(member<uint32_t>(object, "n"), ErrorCode::kMalformed, "\"n\": expected a whole number"));
  EXPECT_TRUE(fails_with(member<float>(object, "text"), ErrorCode::kMalformed, "found string"));
}

TEST(Strings, FormatsSizesAndHex) {
  EXPECT_EQ(format_bytes(1536 << 20), "1.5 GiB");
  EXPECT_EQ(to_hex(*from_hex("00aBff")), "00abff");
  EXPECT_FALSE(from_hex("0g"));
}

}  // namespace
}  // namespace linnet::testing
