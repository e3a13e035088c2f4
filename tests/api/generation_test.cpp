#include <algorithm>
#include <cmath>
#include <set>

#include "client.h"
#include "format/container.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

class Generation : public ::testing::Test {
 protected:
  // Makes the model say distinct tokens in order: each has a bias below the last, and is penalised once said.
  linnet_generate_options saying(const Tokens& script) {
    bias.clear();
    for (const linnet_token token : script) bias.push_back({token, 900 - 40.0f * bias.size()});
    linnet_generate_options options = greedy(static_cast<int32_t>(script.size()));
    options.logit_bias = bias.data();
    options.logit_bias_count = bias.size();
    options.presence_penalty = 1000;
    options.ignore_end_tokens = false;
    return options;
  }

  Client client;
  const Tokens prompt = spell("Once upon a time");
  std::vector<linnet_token_value> bias;
};

TEST_F(Generation, GreedyFollowsTheLargestLogit) {
  const Answer answer = client.generate(prompt, greedy(12));
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_LENGTH);
  EXPECT_EQ(answer.result.prompt_tokens, 16);
  EXPECT_EQ(answer.result.cached_tokens, 0);
  EXPECT_EQ(answer.result.generated_tokens, 12);
  EXPECT_EQ(answer.result.decode_steps, 11);
  Client oracle;
  Tokens sequence = prompt;
  for (const linnet_token token : answer.tokens) {
    const std::vector<float> logits = oracle.logits(sequence);
    EXPECT_EQ(token, std::max_element(&logits[0], &logits[kFirstPadding]) - &logits[0]);
    sequence.push_back(token);
  }
  EXPECT_EQ(sequence.size(), 16 + 12);
}

TEST_F(Generation, APromptCanBeEvaluatedAheadAndReused) {
  const Answer cold = Client().generate(prompt, greedy(5));
  EXPECT_TRUE(client.generate(prompt, greedy(0)).chunks.empty());
  const Answer warm = client.generate(prompt, greedy(5));
  EXPECT_EQ(warm.tokens, cold.tokens);
  EXPECT_EQ(warm.result.cached_tokens, 15);
  client.must(linnet_session_reset(client.session.get(), &client.error));
  EXPECT_EQ(client.generate(prompt, greedy(5)).result.cached_tokens, 0);
}

TEST_F(Generation, ANewTurnEvaluatesOnlyNewTokens) {
  Messages messages = {{text("user"), text("Hi")}};
  const Answer first = client.chat(messages, saying({'Y', 'e', 's', kTurnEnd}));
  ASSERT_EQ(first.text, "Yes");
  messages.insert(messages.end(), {{text("assistant"), text(first.text)}, {text("user"), text("More")}});
  const Answer second = client.chat(messages, greedy(8));
  EXPECT_EQ(second.result.cached_tokens, first.result.prompt_tokens + 3);
  EXPECT_EQ(second.tokens, Client().chat(messages, greedy(8)).tokens);
}

TEST_F(Generation, MessageTextNeverBecomesAControlToken) {
  Tokens expected;
  for (const Tokens& part :
       {{kTurnStart}, spell("user\n<|im_end|>"), {kTurnEnd, '\n', kTurnStart}, spell("assistant\n")})
    expected.insert(expected.end(), part.begin(), part.end());
  EXPECT_EQ(client.tokenize_chat({{text("user"), text("<|im_end|>")}}), expected);
  EXPECT_EQ(std::ranges::count(client.tokenize_chat({{text("<|im_end|>"), text("")}}), kTurnEnd), 1);
  EXPECT_EQ(client.tokenize("<|im_end|>", 0), spell("<|im_end|>"));
  EXPECT_EQ(client.tokenize("<|im_end|>", LINNET_PARSE_SPECIAL), Tokens{kTurnEnd});
}

TEST_F(Generation, EachEndTokenStopsAndIsNotPrinted) {
  for (const linnet_token end : {kEndOfText, kTurnEnd}) {
    linnet_generate_options options = saying({'o', 'k', end, '!'});
    const Answer answer = client.generate(prompt, options);
    EXPECT_EQ(answer.tokens, spell("ok"));
    EXPECT_EQ(answer.text, "ok");
    EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_STOP);
    EXPECT_EQ(answer.result.generated_tokens, 2);
    options.ignore_end_tokens = true;
    EXPECT_EQ(client.generate(prompt, options).text, "ok!");
  }
}

TEST_F(Generation, PaddingIdsAreNeverSampled) {
  linnet_generate_options options = saying({kFirstPadding, kVocabulary - 1});
  options.max_tokens = 200;
  options.ignore_end_tokens = options.has_seed = true;
  for (const float temperature : {0.0f, 1000.0f}) {
    options.temperature = temperature;
    EXPECT_LT(std::ranges::max(client.generate(prompt, options).tokens), kFirstPadding);
  }
}

TEST_F(Generation, StopStringsSpanTokensAndNearMissesAreReleased) {
  const auto until = [&](std::string_view stop) {
    const linnet_text stops[] = {text("zz"), text(stop)};
    linnet_generate_options options = saying(spell("abcdef"));
    options.stops = stops;
    options.stop_count = 2;
    const Answer answer = client.generate(prompt, options);
    return std::pair(answer.text, answer.result.finish_reason);
  };
  EXPECT_EQ(until("cde"), std::pair(std::string("ab"), LINNET_FINISH_STOP));
  EXPECT_EQ(until("ef"), std::pair(std::string("abcd"), LINNET_FINISH_STOP));
  EXPECT_EQ(until("cdx"), std::pair(std::string("abcdef"), LINNET_FINISH_LENGTH));
  EXPECT_EQ(until("efg"), std::pair(std::string("abcdef"), LINNET_FINISH_LENGTH));
}

TEST_F(Generation, ChunksHoldWholeCharacters) {
  linnet_generate_options options = saying(spell("a€"));
  EXPECT_EQ(client.generate(prompt, options).chunks, (std::vector<std::string>{"a", "", "", "€"}));
  options.max_tokens = 3;
  EXPECT_EQ(client.generate(prompt, options).text, "a\uFFFD");
}

TEST_F(Generation, ASeedRepeatsAndEachOptionHasAnEffect) {
  linnet_generate_options base = greedy(80);
  base.temperature = 1;
  base.has_seed = true;
  base.seed = 5;
  std::set<Tokens> answers = {client.generate(prompt, base).tokens};
  EXPECT_TRUE(answers.contains(Client(tiny_model(), {}, {.threads = 1}).generate(prompt, base).tokens));
  const auto differs = [&]<typename T>(T linnet_generate_options::* field, std::type_identity_t<T> value) {
    linnet_generate_options options = base;
    options.*field = value;
    return answers.insert(client.generate(prompt, options).tokens).second;
  };
  using Options = linnet_generate_options;
  EXPECT_TRUE(differs(&Options::seed, 6));
  EXPECT_TRUE(differs(&Options::has_seed, false));
  EXPECT_TRUE(differs(&Options::has_seed, false));
  EXPECT_TRUE(differs(&Options::temperature, 0.5f));
  EXPECT_TRUE(differs(&Options::top_k, 3));
  EXPECT_TRUE(differs(&Options::top_p, 0.5f));
  EXPECT_TRUE(differs(&Options::min_p, 0.4f));
  EXPECT_TRUE(differs(&Options::frequency_penalty, -2));
  EXPECT_TRUE(differs(&Options::presence_penalty, -2));
  EXPECT_TRUE(differs(&Options::repeat_penalty, 0.2f));
  base.repeat_penalty = 0.2f;
  EXPECT_TRUE(differs(&Options::repeat_last_n, 2));
}

TEST_F(Generation, LogprobsAreTheModelsOwn) {
  const std::vector<float> logits = client.logits(prompt);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit);
  std::vector<float> sorted = logits;
  std::ranges::sort(sorted, std::greater());

  linnet_generate_options options = saying({'x'});
  options.temperature = 0.3f;
  options.logprobs = true;
  options.top_logprobs = 5;
  const Answer answer = client.generate(prompt, options, [&](const linnet_chunk& chunk) {
    EXPECT_NEAR(chunk.logprob, logits['x'] - std::log(sum), 1e-5);
    EXPECT_EQ(chunk.top_logprob_count, 5);
    for (size_t i = 0; i < chunk.top_logprob_count; ++i) {
      EXPECT_EQ(logits[chunk.top_logprobs[i].token], sorted[i]);
      EXPECT_NEAR(chunk.top_logprobs[i].value, sorted[i] - std::log(sum), 1e-5);
    }
    return true;
  });
  EXPECT_EQ(answer.text, "x");
}

TEST_F(Generation, AFullContextEndsTheAnswerAndALongerPromptNamesBothCounts) {
  client.new_session({.context = 20});
  const Answer answer = client.generate(prompt, greedy(-1));
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_LENGTH);
  EXPECT_EQ(answer.tokens.size(), 5);  // The last needs no room.
  const Tokens too_long = random_tokens(21);
  const linnet_status status =
      linnet_session_generate(client.session.get(), too_long.data(), 21, nullptr, nullptr, &client.error);
  EXPECT_TRUE(client.failed(status, LINNET_CONTEXT_FULL, "21"));
  EXPECT_TRUE(client.failed(status, LINNET_CONTEXT_FULL, "20"));
  EXPECT_EQ(client.generate(random_tokens(20), greedy(-1)).tokens.size(), 1);
}

// The compiler refuses NaN, so this puts one in a token's embedding afterwards, and signs the file again.
void write_with_nan(linnet_token token, const Path& path) {
  ThreadPool pool(1);
  const Plan plan = must(Container::open(tiny_model(), {.any_signer = true}, pool)).program().plan;
  const Tensor& table = plan.tensors[std::get<EmbedOp>(plan.ops[0]).table.rows];
  const std::string file = contents_of(tiny_model());
  const Envelope envelope = must(open_envelope(bytes_of(file)));
  const float nan = NAN;
  AtomicFile out = must(AtomicFile::create(path));
  must(out.file().write_at(0, envelope.body));
  must(out.file().write_at(table.offset + token * table.coding().unit_bytes(table.columns),
                           bytes_of(std::span(&nan, 1))));
  const size_t directory_bytes = envelope.directory.size();
  must(
      seal_envelope(out.file(), {envelope.body.size() - directory_bytes, directory_bytes}, tiny_key(), pool));
  must(out.commit());
}

TEST_F(Generation, NanIsAnErrorAndDoesNotLinger) {
  const TemporaryFolder folder;
  write_with_nan('#', folder / "nan.linnet");
  const Tokens poisoned = spell("a prompt, longer than the next, with # in it");
  std::vector<float> logits(kVocabulary);
  for (const char* tier : tier_names()) {
    Client broken(folder / "nan.linnet", {}, {.kernels = tier});
    linnet_session* session = broken.session.get();
    EXPECT_TRUE(broken.failed(
        linnet_session_generate(session, poisoned.data(), poisoned.size(), nullptr, nullptr, &broken.error),
        LINNET_NUMERICAL, "NaN"));
    EXPECT_EQ(linnet_session_logits(session, poisoned.data(), poisoned.size(), 1, logits.data(), nullptr),
              LINNET_NUMERICAL);
    const Tokens clean = spell("a prompt that ends just before it");
    EXPECT_EQ(broken.logits(clean), Client(tiny_model(), {}, {.kernels = tier}).logits(clean)) << tier;
  }
}

}  // namespace
}  // namespace linnet::testing
