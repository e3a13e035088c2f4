#include "text/chat_template.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/json.h"
#include "support/results.h"

namespace linnet {
namespace {

using testing::fails_with;
using testing::must;
using Ranges = std::vector<MarkedText::Range>;

constexpr std::string_view kTurns =
    "{% for m in messages %}{{ '<|' + m.role + '|>' + m.content }}{% endfor %}";
constexpr std::string_view kGreeting = R"([{"role": "user", "content": "hi"}])";

ChatTemplate parsed(std::string_view source) {
  return must(ChatTemplate::parse(source, {{"bos_token", "<s>"}}));
}

Result<MarkedText> render(std::string_view source, std::string_view messages, std::string_view tools = "null",
                          std::string_view variables = "null") {
  const Json request = must(parse_json(concat('[', messages, ',', tools, ',', variables, ']')));
  return parsed(source).render({&request[0], &request[1], &request[2]});
}

MarkedText turn_of(std::string_view role) {
  return must(render(kTurns, concat(R"([{"role": ")", role, R"(", "content": ""}])")));
}

TEST(ChatTemplate, OnlyWellKnownRolesCanSpellAControlToken) {
  for (const char* role : {"system", "user", "assistant", "tool"})
    EXPECT_EQ(turn_of(role).literal, Ranges()) << role;
  EXPECT_EQ(turn_of("end").literal, (Ranges{{2, 5}}));
}

TEST(ChatTemplate, ADeveloperIsTheSystem) {
  EXPECT_EQ(turn_of("developer").text, "<|system|>");
  EXPECT_EQ(turn_of("developer").literal, Ranges());
}

TEST(ChatTemplate, MarksKeysToolsAndVariablesButNotSpecialTokens) {
  const MarkedText prompt =
      must(render("{{ bos_token }}{{ messages[0] | last }} {{ tools[0] | first }} "
                  "{{ tools[0].k.role }} {{ extra }}",
                  R"([{"role": "user", "m": 1}])", R"([{"k": {"role": "user"}}])", R"({"extra": "v"})"));
  EXPECT_EQ(prompt.text, "<s>m k user v");
  EXPECT_EQ(prompt.literal, (Ranges{{3, 4}, {5, 6}, {7, 11}, {12, 13}}));
}

TEST(ChatTemplate, RaisingGivesTheTemplatesOwnMessage) {
  const auto prompt = render("{{ raise_exception('No ' + messages[0].role) }}", kGreeting);
  ASSERT_TRUE(fails_with(prompt, ErrorCode::kTemplate, ""));
  EXPECT_EQ(prompt.error().message, "No user");
}

TEST(ChatTemplate, BadSyntaxFailsAtParsing) {
  EXPECT_TRUE(fails_with(ChatTemplate::parse("{{ }}", {}), ErrorCode::kMalformed, "line 1, column 4"));
}

TEST(ChatTemplate, RefusesAMisshapenRequest) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  for (const char* messages : {"null", "{}", "[]", "[1]", "[{}]", R"([{"role": 1}])"})
    EXPECT_TRUE(fails_with(render("", messages), kInvalid, "message")) << messages;
  EXPECT_TRUE(fails_with(parsed("").render({nullptr}), kInvalid, "messages"));
  EXPECT_TRUE(fails_with(render("", kGreeting, "{}"), kInvalid, "tools"));
  EXPECT_TRUE(fails_with(render("", kGreeting, "[1]"), kInvalid, "tool 0"));
  EXPECT_TRUE(fails_with(render("", kGreeting, "null", "[]"), kInvalid, "variables"));
  EXPECT_TRUE(fails_with(render("", kGreeting, "null", R"({"messages": []})"), kInvalid, "\"messages\""));
}

TEST(ChatTemplate, TheTimeIsTheRequestsOrTheClocks) {
  const Json messages = must(parse_json(kGreeting));
  const ChatTemplate year = parsed("{{ strftime_now('%Y') }}");
  EXPECT_EQ(must(year.render({.messages = &messages, .now = 1'000'000'000})).text, "2001");
  EXPECT_GE(must(year.render({&messages})).text, "2024");
  EXPECT_TRUE(fails_with(year.render({.messages = &messages, .now = INT64_MAX}), ErrorCode::kInvalidArgument,
                         "time"));
}

TEST(ChatTemplate, InvalidUtf8StaysMarked) {
  Json messages = must(parse_json(kGreeting));
  messages[0]["content"] = "\xFF\xC3";
  const MarkedText prompt = must(parsed(kTurns).render({&messages}));
  EXPECT_EQ(prompt.text, "<|user|>\xFF\xC3");
  EXPECT_EQ(prompt.literal, (Ranges{{8, 10}}));
}

TEST(ChatTemplate, RefusesDataThatNestsTooDeeply) {
  Json messages = must(parse_json(kGreeting));
  Json* inner = &messages[0]["extra"];
  for (int i = 0; i < 5000; ++i) inner = &(*inner)[0];
  EXPECT_TRUE(fails_with(parsed(kTurns).render({&messages}), ErrorCode::kLimit, "deep"));
}

TEST(ChatTemplate, ThreadsShareACopyThatOutlivesItsOriginal) {
  const Json messages = must(parse_json(kGreeting));
  std::optional<ChatTemplate> original = parsed(kTurns);
  const ChatTemplate copy = *original;
  original.reset();
  const auto work = [&] {
    for (int i = 0; i < 500; ++i) EXPECT_EQ(must(copy.render({&messages})).text, "<|user|>hi");
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace
}  // namespace linnet
