// Errors, limits and marks. What templates render is checked against Jinja in python/test_templates.py.

#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>

#include "support/results.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/parser.h"

namespace linnet::jinja {
namespace {

using testing::fails_with;
using testing::must;

constexpr uint64_t kFewSteps = 1'000'000;

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 10);
  const auto start = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// The variable `x` holds `data`, marked. Marked output is shown in ‹angle quotes›.
Result<std::string> render(std::string_view source, std::string_view data = "",
                           uint64_t max_steps = kMaxSteps) {
  Result<std::string> result = std::string();
  on_small_stack([&] {
    try {
      Program program;
      parse_program(source, program);
      Budget budget(max_steps);
      Entries variables;
      variables.set(budget, budget.string("x"), budget.string(Text(data, true)));
      MarkedText output = run_program(program, budget, variables, 0).release();
      for (auto range = output.literal.rbegin(); range != output.literal.rend(); ++range)
        output.text.insert(range->end, "›").insert(range->begin, "‹");
      result = output.text;
    } catch (const Failure& failure) {
      result = failure.error;
    }
  });
  return result;
}

std::string repeated(std::string_view part, size_t times) {
  std::string text;
  for (size_t i = 0; i < times; ++i) text += part;
  return text;
}

struct Example {
  std::string source, expected;
};

void expect_failures(ErrorCode code, const std::vector<Example>& examples, uint64_t max_steps = kMaxSteps) {
  for (const auto& [source, message] : examples)
    EXPECT_TRUE(fails_with(render(source, "", max_steps), code, message)) << source.substr(0, 200);
}

TEST(Jinja, BadSyntaxGivesLineAndColumn) {
  expect_failures(
      ErrorCode::kMalformed,
      {
          {"a\né {{ 1 + }}", "line 2, column 10: expected an expression, got '}}'"},
          {"a\r\n\r\n{{ 'b }}", "line 3, column 4: a string is not closed"},
          {"{{ a ? b }}", "line 1, column 6: unexpected '?'"},
          {"{% if a %}\nb", "line 2, column 2: expected 'endif'"},
          {"{% if a %}{% endfor %}", "line 1, column 14: expected a tag that can stand here, got 'endfor'"},
          {"a {# b", "line 1, column 3: a comment is not closed"},
      });
}

TEST(Jinja, AFailureWhileRenderingGivesItsPlaceAndCause) {
  expect_failures(ErrorCode::kTemplate,
                  {
                      {"\n{{ user.name }}", "line 2, column 9: 'user' is undefined"},
                      {"{{ {}['name'] + 'a' }}", "'name' is undefined"},
                      {"{{ 'a' + 1 }}", "line 1, column 4: cannot add str and int"},
                      {"{{ [].append(1) }}", "the method 'append' of list is not supported"},
                  });
}

TEST(Jinja, WhatIsUnsupportedIsNamed) {
  expect_failures(
      ErrorCode::kUnsupported,
      {
          {"{% include 'a' %}", "line 1, column 4: the tag 'include'"},
          {"{{ x | wordwrap }}", "line 1, column 8: the filter 'wordwrap'"},
          {"{% if true %}{{ x is prime }}{% endif %}", "the test 'prime'"},
          {"{% for a in x recursive %}{% endfor %}", "'recursive'"},
          {"{{ strftime_now('%G') }}", "'%G'"},
          {"{{ '{:,}'.format(1) }}", "','"},
          {"{{ [1] | select }}", "printing a generator"},
          {"{% set n = namespace() %}{% with %}{% macro m() %}{% endmacro %}{% set n.m = m %}{% endwith %}"
           "{% with %}{{ n.m() }}{% endwith %}",
           "after the block"},
          {"{% set n = namespace() %}{% for a in [1, 2] if a %}{% set n.l = loop %}{% break %}{% endfor %}"
           "{{ n.l.length }}",
           "a loop that has ended"},
      });
}

TEST(Jinja, MarksFollowTheBytes) {
  const std::vector<Example> examples = {
      {"'<' + x + '>' ~ x", "<‹ aB,é ›>‹ aB,é ›"},
      {"('<' + x + '>')[::-1]", ">‹ é,Ba ›<"},
      {"('<' + x)[:3] + x[4]", "<‹ aé›"},
      {"(x + '> ') | trim", "‹aB,é ›>"},
      {"x.split(',') | join('|')", "‹ aB›|‹é ›"},
      {"'|'.join(x.split() + x.splitlines())", "‹aB,é›|‹ aB,é ›"},
      {"x.partition(',')[1] * 2", "‹,,›"},
      {"x.replace(',', '|')", "‹ aB›|‹é ›"},
      {"'<?>' | replace('?', x)", "<‹ aB,é ›>"},
      {"('ß' + x) | upper", "SS‹ AB,É ›"},
      {"x | lower ~ '|' ~ x | title", "‹ ab,é ›|‹ Ab,é ›"},
      {"{x: [x]} | tojson(true)", R"({"‹ aB,\u00e9 ›": ["‹ aB,\u00e9 ›"]})"},
      {"{x: (x,)}", "{'‹ aB,é ›': ('‹ aB,é ›',)}"},
      {"'<%7s>' % x", "< ‹ aB,é ›>"},
      {"'<{}{a:.2}>'.format(x, a=x)", "<‹ aB,é  a›>"},
      {"(x + '%s') % '|'", "‹ aB,é ›|"},
      {"strftime_now(x + '%%')", "‹ aB,é ›%"},
      {"('<\n' + x) | indent(1) | e", "&lt;\n ‹ aB,é ›"},
      {"x | list | sort | unique | map('upper') | join", "‹ ,ABÉ›"},
      {"x.center(8, '*')", "*‹ aB,é ›*"},
  };
  for (const auto& [expression, expected] : examples)
    EXPECT_EQ(must(render("{{ " + expression + " }}", " aB,é ")), expected) << expression;
}

TEST(Jinja, MarksPassThroughMacrosAndBlocks) {
  EXPECT_EQ(
      must(render("{% macro m(a) %}{{ a }}>{% endmacro %}{{ x }}{% set b %}{{ m(x) }}{% endset %}<{{ b }}",
                  "a")),
      "‹a›<‹a›>");
}

TEST(Jinja, AFieldThatTheDataAsksForIsMarked) {
  EXPECT_EQ(must(render("{{ x.format('<s>') }}", "{0}")), "‹<s>›");
}

TEST(Jinja, InvalidUtf8IsCarriedAlong) {
  EXPECT_EQ(must(render("{{ (x | trim | upper)[::-1] | tojson }}", " a\xFF\xE2\x82")),
            "\"‹\xE2\x82\xFF"
            "A›\"");
}

TEST(Jinja, DeepNestingIsRefusedOnASmallStack) {
  const std::string wrap = "{% set n = namespace(a=0) %}{% for i in range(9999) %}{% set n.a = ";
  expect_failures(ErrorCode::kLimit, {
                                         {"{{ " + repeated("(", 20000), "nests too deeply"},
                                         {"{{ " + repeated("[", 20000), "nests too deeply"},
                                         {"{{ " + repeated("not ", 20000), "nests too deeply"},
                                         {"{{ " + repeated("-", 20000), "nests too deeply"},
                                         {"{% set " + repeated("(", 20000), "nests too deeply"},
                                         {repeated("{% if 1 %}", 20000), "nests too deeply"},
                                         {"{{ x" + repeated("|trim", 20000) + " }}", "nests too deeply"},
                                         {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nest"},
                                         {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "nest"},
                                         {wrap + "[n.a] %}{% endfor %}", "a value nests"},
                                         {wrap + "{1: n.a}.get %}{% endfor %}", "a value nests"},
                                     });
}

TEST(Jinja, LongChainsAreNotNesting) {
  EXPECT_EQ(must(render("{{ 0" + repeated(" + 1", 20000) + " }}")), "20000");
  EXPECT_EQ(must(render("{% if 0 %}" + repeated("{% elif 0 %}", 10000) + "{% else %}a{% endif %}")), "a");
  EXPECT_EQ(must(render("{% set n = namespace(a=0) %}{% for i in range(50000) %}"
                        "{% set n.a = namespace(a=n.a, root=n) %}{% endfor %}a")),
            "a");
}

TEST(Jinja, SizesAreBounded) {
  expect_failures(
      ErrorCode::kLimit,
      {
          {std::string(kMaxSourceBytes + 1, 'a'), "the template is longer"},
          {repeated("{{1}}", kMaxSourceTokens / 2), "tokens"},
          {"{{ 'a' * 9999 * 10 ** 18 }}", "a text is longer"},
          {"{% set a = 'a' * 9999 %}{% for i in range(9999) %}{{ a }}{% endfor %}", "a text is longer"},
          {"{{ [1] * 10 ** 18 }}", "items"},
          {"{{ range(10 ** 18) }}", "a range"},
          {"{{ range(*range(9999)) }}", "arguments"},
          {"{{ '%.999f' % 1 }}", "precision"},
          {"{{ (['a' * 9999 * 999] * 99) | map('safe') | list | length }}", "memory"},
      });
}

TEST(Jinja, IntegersDoNotWrap) {
  for (const char* expression : {"2 ** 63", "2 ** 62 * 2", "2 ** 62 + 2 ** 62", "-(-2 ** 63)",
                                 "-2 ** 63 // -1", "-2 ** 63 - 1", "1e19 | int", "9223372036854775808"})
    EXPECT_TRUE(fails_with(render(concat("{{ ", expression, " }}")), ErrorCode::kLimit, "64 bits"))
        << expression;
  EXPECT_EQ(must(render("{% set low = -2 ** 63 %}{{ 'ab'[low:], 'ab'[::low], 'a'.zfill(low), low % -1 }}")),
            "('ab', 'b', 'a', 0)");
}

TEST(Jinja, EveryKindOfWorkCountsAsSteps) {
  const std::string doubled =
      "{% set n = namespace(a=0, b=0) %}{% for i in range(50) %}"
      "{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}";
  expect_failures(
      ErrorCode::kLimit,
      {
          {"{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "steps"},
          {"{% macro m(k) %}{{ k and m(k - 1) ~ m(k - 1) and '' }}{% endmacro %}{{ m(20) }}", "steps"},
          {doubled + "{{ n.a == n.b }}", "steps"},
          {doubled + "{{ n.a | tojson }}", "steps"},
          {"{% set a = 'a' * 99999 %}{{ (a + 'b') in a + a }}", "steps"},
          {"{% set a = 'a' * 99999 %}{% for i in range(999) %}{{ a | length }}{% endfor %}", "steps"},
      },
      kFewSteps);
}

TEST(Jinja, EveryPrefixOfATemplateRendersOrFailsWithAPlace) {
  const std::string source =
      R"({#- c -#}{% raw -%}{{{% endraw +%}{% for a, b in {'\x41\7': 0x1}.items() if b is odd -%})"
      R"({{ a[::-1] ~ 1.5e+3 | round(precision=1) }}{% endfor %})";
  for (size_t size = 0; size < source.size(); ++size) {
    const auto result = render(source.substr(0, size));
    EXPECT_TRUE(result.ok() || fails_with(result, ErrorCode::kMalformed, "line 1, column ")) << size;
  }
  EXPECT_TRUE(render(source).ok());
}

}  // namespace
}  // namespace linnet::jinja
