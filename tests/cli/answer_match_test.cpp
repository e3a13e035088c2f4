#include "cli/eval/answer_match.h"

#include <gtest/gtest.h>

namespace linnet::cli {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;  // A reply and an answer.

TEST(AnswerMatch, IgnoresCaseSpaceAndPunctuation) {
  for (const auto& [reply, answer] : Cases{{"It is **PARIS**.", " paris! "},
                                           {"new\nyork", "New York"},
                                           {"«Straße»", "STRASSE"},
                                           {"cafe\u0301", "Café"},
                                           {"首都は東京です。", "東京"},
                                           {"$1,200.50.", "1200.5"},
                                           {"42.0", "42"},
                                           {"0.5", ".5"},
                                           {"it is -.50", "-0.5"},
                                           {"-$5", "-5"},
                                           {"$3-$5", "$5"},
                                           {"so...5", "5"},
                                           {"about 1/2.", "1/2"},
                                           {"it is \u22125", "-5"},
                                           {"pages 3-5", "5"},
                                           {"1,2,3", "2"},
                                           {"use C++.", "c++"}}) {
    EXPECT_TRUE(contains_answer(reply, answer)) << reply << " / " << answer;
  }
}

TEST(AnswerMatch, NeedsWholeWordsAndWholeNumbers) {
  for (const auto& [reply, answer] : Cases{{"Parisian", "Paris"},
                                           {"not", "no"},
                                           {"York, New", "New York"},
                                           {"142", "42"},
                                           {"3.14", "3"},
                                           {".5", "5"},
                                           {"-$5", "$5"},
                                           {"1/2", "2"},
                                           {"3.14", "14"},
                                           {"-5", "5"},
                                           {"5", "-5"},
                                           {"1,000", "1"},
                                           {"100", "1"},
                                           {"C", "C++"},
                                           {"café", "cafe"},
                                           {"", "a"}}) {
    EXPECT_FALSE(contains_answer(reply, answer)) << reply << " / " << answer;
  }
}

}  // namespace
}  // namespace linnet::cli
