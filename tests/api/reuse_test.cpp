// However a session came by its cache, it gives a new session's logits.

#include <random>
#include <set>
#include <thread>

#include "cache_cases.h"
#include "client.h"

namespace linnet::testing {
namespace {

using Session = Owned<linnet_session, linnet_session_close>;

class Reuse : public ::testing::TestWithParam<CacheCase> {};
INSTANTIATE_TEST_SUITE_P(Caches, Reuse, ::testing::ValuesIn(kCacheCases),
                         ::testing::PrintToStringParamName());

TEST_P(Reuse, AnyHistoryGivesTheLogitsOfAColdRun) {
  const auto [weights, cache] = GetParam();
  const bool is_slow = std::set<std::string>{"turbo3", "qjl3", "polar"}.contains(cache);
  const size_t longest = is_slow ? 140 : 700;
  std::mt19937 random(7);

  // A text, and two that part from it.
  std::vector<Tokens> texts = {random_tokens(longest, 1), random_tokens(longest, 2),
                               random_tokens(longest, 3)};
  std::vector<std::vector<float>> cold;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (i > 0) std::copy_n(texts[0].begin(), i * longest * 2 / 5, texts[i].begin());
    cold.push_back(Client(tiny_model(weights), {.cache = cache}, {.threads = 1}).logits(texts[i], longest));
  }

  Client client(tiny_model(weights), {.batch = 100, .cache = cache}, {.threads = 3});
  Session other = std::move(client.session);
  client.new_session({.context = static_cast<uint32_t>(longest), .cache = cache});
  const TemporaryFolder folder;
  const std::string saved = folder / "saved";
  client.must(linnet_session_save(other.get(), saved.c_str(), {}, &client.error));
  size_t length = 1, which = 0;
  for (int step = 0; step < (is_slow ? 40 : 160); ++step) {
    linnet_session* session = client.session.get();
    switch (random() % 12) {
      case 0: std::swap(client.session, other); break;
      case 1: {
        linnet_session* fork = nullptr;
        client.must(linnet_session_fork(session, &fork, &client.error));
        other = std::exchange(client.session, Session(fork));
        break;
      }
      case 2:
        client.must(linnet_session_rewind(session, random() % (client.held().size() + 1), &client.error));
        break;
      case 3: client.must(linnet_session_save(session, saved.c_str(), {}, &client.error)); break;
      case 4: client.must(linnet_session_restore(session, saved.c_str(), nullptr, &client.error)); break;
      case 5: linnet_engine_release_memory(client.engine.get(), linnet_memory_pressure(random() % 2)); break;
      case 6: which = random() % texts.size(); break;
      case 7: length = 1 + random() % longest; break;
      case 8: length = std::clamp<size_t>(length / 64 * 64 + 63 + random() % 3, 1, longest); break;
      default: length = std::min<size_t>(longest, length + 1 + random() % 9);
    }
    const size_t rows = std::min<size_t>(length, 1 + random() % 3);
    const float* end = cold[which].data() + length * kVocabulary;
    ASSERT_TRUE(client.logits({texts[which].data(), texts[which].data() + length}, rows) ==
                std::vector(end - rows * kVocabulary, end))
        << "step " << step << ", " << length << " tokens";
  }
}

TEST_P(Reuse, AForkThatGoesItsOwnWayLeavesItsParentAlone) {
  const linnet_session_options options = {.cache = GetParam().cache};
  const Tokens text = random_tokens(150);
  Tokens other = random_tokens(150, 2);
  std::copy_n(text.begin(), 135, other.begin());
  Client client(tiny_model(GetParam().weights), options);
  const std::vector<float> before = client.logits(text);
  linnet_session* fork = nullptr;
  client.must(linnet_session_fork(client.session.get(), &fork, &client.error));
  Session parent = std::exchange(client.session, Session(fork));
  EXPECT_TRUE(client.logits(other) == Client(tiny_model(GetParam().weights), options).logits(other));
  client.session = std::move(parent);
  EXPECT_TRUE(client.logits(text) == before);
}

TEST_P(Reuse, ANewTurnOrTheSamePromptCostsOnlyItsNewTokens) {
  Client client(tiny_model(GetParam().weights), {.cache = GetParam().cache});
  Tokens prompt = random_tokens(200);
  const Answer first = client.generate(prompt, greedy(130));
  const Answer again = client.generate(prompt, greedy(130));
  EXPECT_EQ(again.result.cached_tokens, 199);
  EXPECT_EQ(again.tokens, first.tokens);
  prompt.insert(prompt.end(), first.tokens.begin(), first.tokens.end());
  prompt.push_back('?');
  EXPECT_EQ(client.generate(prompt, greedy(1)).result.cached_tokens, 329);
}

constexpr CacheCase kSharingCases[] = {{"q4", "q8"}, {"q4", "k3v3"}, {kRecurrent, "q8"}};

TEST(Sharing, ASessionStartsFromAnothersSystemText) {
  const std::string system(300, 's'), question(400, 'q');
  for (const auto [weights, cache] : kSharingCases) {
    Client client(tiny_model(weights), {.context = 4096, .cache = cache});
    client.chat({{text("system"), text(system)}, {text("user"), text(question)}}, greedy(5));
    const Messages another = {{text("system"), text(system)}, {text("user"), text("why?")}};
    const Session first = std::move(client.session);
    client.new_session({.cache = cache});
    const Answer warm = client.chat(another, greedy(5));
    EXPECT_EQ(warm.result.cached_tokens, std::string_view("<system\n>\n<user\n").size() + system.size());
    EXPECT_EQ(warm.tokens, Client(tiny_model(weights), {.cache = cache}).chat(another, greedy(5)).tokens);
    client.new_session({.cache = "f16"});
    EXPECT_EQ(client.chat(another, greedy(5)).result.cached_tokens, 0);
  }
}

TEST(Sharing, RunningSessionsAndMemoryPressureChangeNoAnswer) {
  for (const CacheCase one : kSharingCases) {
    const char *weights = one.weights, *cache = one.cache;
    const Tokens prompt = random_tokens(150);
    const Tokens alone = Client(tiny_model(weights), {.cache = cache}).generate(prompt, greedy(60)).tokens;
    Client client(tiny_model(weights), {.cache = cache});
    Tokens whole = prompt;
    whole.insert(whole.end(), alone.begin(), alone.end());
    const std::vector<float> expected = client.logits(whole);
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 4; ++round) {
          const linnet_session_options options = {.size = sizeof options, .cache = cache};
          linnet_session* made = nullptr;
          ASSERT_EQ(linnet_session_create(client.model.get(), &options, &made, nullptr), LINNET_OK);
          const Session session(made);
          const linnet_generate_options some = greedy(60);
          EXPECT_EQ(linnet_session_generate(made, prompt.data(), prompt.size(), &some, nullptr, nullptr),
                    LINNET_OK);
          linnet_engine_release_memory(client.engine.get(), linnet_memory_pressure(round % 2));
          std::vector<float> row(kVocabulary);
          EXPECT_EQ(linnet_session_logits(made, whole.data(), whole.size(), 1, row.data(), nullptr),
                    LINNET_OK);
          EXPECT_TRUE(row == expected);
        }
      });
    }
  }
}

}  // namespace
}  // namespace linnet::testing
