#include <regex.h>

#include <thread>

#include "client.h"

namespace linnet::testing {
namespace {

constexpr std::string_view kPattern = R"(name=[ab]{0,30};long-key=([0-9][0-9],){1,9}end)";

linnet_generate_options in_grammar(const linnet_grammar* grammar, int32_t max_tokens, uint64_t seed = 1) {
  linnet_generate_options options = greedy(max_tokens);
  options.ignore_end_tokens = false;
  options.temperature = seed % 2 ? 2 : 0;
  options.has_seed = true;
  options.seed = seed;
  options.grammar = grammar;
  return options;
}

bool is_match(const std::string& text) {
  regex_t pattern;
  regcomp(&pattern, concat('^', kPattern, '$').c_str(), REG_EXTENDED);
  const bool found = regexec(&pattern, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&pattern);
  return found;
}

TEST(Grammar, SpeculationTheScreenAndLogprobsChangeNothing) {
  for (const char* weights : {"q4", kRecurrent}) {
    Client plain(tiny_model(weights), {.whole_head = true, .speculation = LINNET_SPECULATE_OFF});
    Client guessing(tiny_model(weights));
    const auto draft = guessing.open(tiny_model("q8"));
    guessing.new_session({.draft_depth = 5, .draft = draft.get()});
    const auto ours = plain.regex(kPattern), theirs = guessing.regex(kPattern);
    size_t accepted = 0, steered = 0;
    for (uint64_t seed = 0; seed < 10; ++seed) {
      const Tokens prompt = spell(concat(seed, " name=abab;long-key=12,12,end"));
      const auto limit = static_cast<int32_t>(21 + 5 * seed);
      linnet_generate_options options = in_grammar(ours.get(), limit, seed);
      const Answer expected = plain.generate(prompt, options);
      EXPECT_TRUE(is_match(expected.text)) << expected.text;
      EXPECT_EQ(expected.result.finish_reason, LINNET_FINISH_STOP);
      EXPECT_GE(expected.result.forced_tokens, 16);
      EXPECT_EQ(expected.result.decode_passes + expected.result.forced_tokens, expected.result.decode_steps);
      options.logprobs = true;
      EXPECT_EQ(plain.generate(prompt, options).tokens, expected.tokens);
      const Answer found = guessing.generate(prompt, in_grammar(theirs.get(), limit, seed));
      EXPECT_EQ(found.tokens, expected.tokens);
      EXPECT_EQ(found.result.steered, expected.result.steered);
      accepted += found.result.accepted_tokens;
      steered += found.result.steered;
    }
    EXPECT_GT(accepted, 10);
    EXPECT_GT(steered, 0);
    EXPECT_LT(steered, 10);
  }
}

TEST(Grammar, ForcedTextSeesTheSameContextWhenItRolls) {
  const linnet_session_options settings = {
      .context = 100, .overflow = LINNET_OVERFLOW_ROLL, .speculation = LINNET_SPECULATE_OFF};
  Client skipping(tiny_model("q4"), settings), stepping(tiny_model("q4"), settings);
  const std::string_view pattern = "a-long-forced-name=[a-z]{40}";
  const auto ours = skipping.regex(pattern), theirs = stepping.regex(pattern);
  linnet_generate_options each_token = in_grammar(theirs.get(), 99, 0);
  each_token.logprobs = true;
  EXPECT_EQ(skipping.generate(random_tokens(88), in_grammar(ours.get(), 99, 0)).tokens,
            stepping.generate(random_tokens(88), each_token).tokens);
}

TEST(Grammar, ClosesBeforeTheContextIsFullOrRefusesBeforeItStarts) {
  Client client(tiny_model("q4"), {.context = 64});
  const auto grammar = client.regex("<[a-z]{3,}>");
  static const linnet_token_value kNeverCloses[] = {{'>', -100}};
  linnet_generate_options options = in_grammar(grammar.get(), -1);
  options.logit_bias = kNeverCloses;
  options.logit_bias_count = 1;
  const Answer answer = client.generate(random_tokens(50), options);
  EXPECT_EQ(answer.text.size(), 15);
  EXPECT_TRUE(answer.text.ends_with('>'));
  EXPECT_TRUE(answer.result.steered);

  const auto generate = [&](size_t length) {
    return linnet_session_generate(client.session.get(), random_tokens(length).data(), length, &options,
                                   nullptr, &client.error);
  };
  EXPECT_TRUE(client.failed(generate(61), LINNET_CONTEXT_FULL, "more than the 4 tokens that the context"));
  options.max_tokens = 4;
  EXPECT_TRUE(client.failed(generate(9), LINNET_INVALID_ARGUMENT, "more than the 4 tokens that were asked"));
  options.ignore_end_tokens = true;
  EXPECT_TRUE(client.failed(generate(9), LINNET_INVALID_ARGUMENT, "cannot ignore end tokens"));
  Client other(tiny_model("q4"));
  const auto foreign = other.regex("a");
  options = in_grammar(foreign.get(), 9);
  EXPECT_TRUE(client.failed(generate(9), LINNET_INVALID_ARGUMENT, "another model"));
}

TEST(Grammar, AnAnswerThatCouldEndStopsRatherThanStartWhatItCannotFinish) {
  Client client(tiny_model("q4"));
  const auto grammar = client.regex("(abc)+");
  static const linnet_token_value kGoesOn[] = {{'a', 100}};
  linnet_generate_options options = in_grammar(grammar.get(), 8);
  options.logit_bias = kGoesOn;
  options.logit_bias_count = 1;
  const Answer answer = client.generate(spell("x"), options);
  EXPECT_EQ(answer.text, "abcabc");
  EXPECT_TRUE(answer.result.steered);
}

TEST(Grammar, SessionsOnSeveralThreadsShareOne) {
  Client client(tiny_model("q4"));
  const auto grammar = client.regex(kPattern);
  const linnet_generate_options options = in_grammar(grammar.get(), 60);
  const Tokens prompt = spell("go");
  const Answer alone = client.generate(prompt, options);
  linnet_session* twin = nullptr;
  client.must(linnet_session_fork(client.session.get(), &twin, &client.error));
  const Owned<linnet_session, linnet_session_close> owned(twin);
  size_t chunks = 0;
  linnet_generate_result result = {.size = sizeof result};
  const Answer interleaved = client.generate(prompt, options, [&](const linnet_chunk&) {
    if (++chunks != 7) return true;
    std::thread([&] {
      linnet_session_generate(twin, prompt.data(), prompt.size(), &options, &result, nullptr);
    }).join();
    return true;
  });
  EXPECT_EQ(interleaved.tokens, alone.tokens);
  EXPECT_EQ(result.generated_tokens, alone.tokens.size());
}

TEST(Grammar, IsCachedWithinABoundAndCountsAgainstTheBudget) {
  Client client(tiny_model("q4"));
  const auto in_use = [&] {
    client.session.reset();
    client.new_session({.context = 64});
    linnet_memory_use use = {.size = sizeof use};
    linnet_session_memory(client.session.get(), &use);
    return use.peak_bytes;
  };
  const uint64_t before = in_use();
  auto first = client.regex(kPattern);
  const uint64_t with_one = in_use();
  EXPECT_GT(with_one, before + 100000);
  auto again = client.regex(kPattern);
  EXPECT_EQ(in_use(), with_one);
  first.reset();
  again.reset();
  for (int i = 0; i < 40; ++i) client.regex(concat("a", i));
  EXPECT_GT(in_use(), with_one + (8 << 20));
  EXPECT_LT(in_use(), before + (17 << 20));
  linnet_engine_release_memory(client.engine.get(), LINNET_PRESSURE_MODERATE);
  EXPECT_EQ(in_use(), before);
}

}  // namespace
}  // namespace linnet::testing
