// Recurrent state cannot be cut back, so these sessions go back to snapshots.

#include <thread>

#include "client.h"

namespace linnet::testing {
namespace {

TEST(Snapshots, ATurnThatRewritesTheEndOfTheLastPromptGoesBackOneTile) {
  Client client(tiny_model(kRecurrent));
  Tokens prompt = random_tokens(300);
  for (unsigned turn = 0; turn < 4; ++turn) {
    client.generate(prompt, greedy(40));
    // As a template does that drops the reasoning from earlier answers.
    const size_t last = prompt.size();
    const Tokens more = random_tokens(100, turn + 2);
    prompt.resize(last - 4);
    prompt.insert(prompt.end(), more.begin(), more.end());
    const Answer answer = client.generate(prompt, greedy(5));
    EXPECT_EQ(answer.result.cached_tokens, last - 65);
    EXPECT_EQ(answer.tokens, Client(tiny_model(kRecurrent)).generate(prompt, greedy(5)).tokens);
  }
}

TEST(Snapshots, ASavedSessionKeepsThemAndItsStateEvenAfterRolling) {
  const TemporaryFolder folder;
  const std::string path = folder / "saved";
  for (const uint32_t context : {1024, 320}) {
    const linnet_session_options options = {.context = context, .overflow = LINNET_OVERFLOW_ROLL};
    Client before(tiny_model(kRecurrent), options), after(tiny_model(kRecurrent), options);
    Tokens whole = random_tokens(300);
    const Tokens answer = before.generate(whole, greedy(50)).tokens;
    whole.insert(whole.end(), answer.begin(), answer.end());
    before.must(linnet_session_save(before.session.get(), path.c_str(), {}, &before.error));
    after.must(linnet_session_restore(after.session.get(), path.c_str(), nullptr, &after.error));
    EXPECT_TRUE(after.logits(whole) == before.logits(whole));

    after.must(linnet_session_restore(after.session.get(), path.c_str(), nullptr, &after.error));
    whole[310] ^= 1;
    const linnet_generate_result result = after.generate(whole, greedy(1)).result;
    EXPECT_EQ(result.prompt_tokens - result.cached_tokens, 350 - 299);
  }
}

TEST(Snapshots, APromptThatIsCancelledHalfwayLeavesNoWrongState) {
  const Tokens prompt = random_tokens(900);
  const std::vector<float> expected = Client(tiny_model(kRecurrent)).logits(prompt);
  Client client(tiny_model(kRecurrent));
  const linnet_generate_options options = greedy(1);
  size_t cancelled = 0;
  for (int round = 0; round < 200 && cancelled < 8; ++round) {
    client.must(linnet_session_reset(client.session.get(), &client.error));
    client.logits({prompt.begin(), prompt.begin() + 100});
    std::jthread canceller([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(300 + round % 10 * 200));
      linnet_session_cancel(client.session.get());
    });
    cancelled += client.generate(prompt, options).result.finish_reason == LINNET_FINISH_CANCELLED;
    canceller.join();
    ASSERT_TRUE(client.logits(prompt) == expected);
  }
  EXPECT_GT(cancelled, 0);
}

}  // namespace
}  // namespace linnet::testing
