#include <atomic>
#include <thread>

#include "client.h"

namespace linnet::testing {
namespace {

using namespace std::chrono_literals;

class Lifetime : public ::testing::Test {
 protected:
  bool answers_as_if_new() { return client.generate(prompt, greedy(8)).tokens == expected; }

  Client client;
  const Tokens prompt = spell("Hello");
  const Tokens expected = Client().generate(prompt, greedy(8)).tokens;
};

TEST_F(Lifetime, ACallbackCanCancel) {
  int left = 3;
  const Answer answer = client.generate(prompt, greedy(8), [&](const linnet_chunk&) { return --left > 0; });
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_CANCELLED);
  EXPECT_EQ(answer.tokens.size(), 3);
  EXPECT_TRUE(answers_as_if_new());
}

TEST_F(Lifetime, AnotherThreadCanCancelDecoding) {
  int left = 3;
  const Answer answer = client.generate(prompt, greedy(8), [&](const linnet_chunk&) {
    if (--left == 0) std::thread(linnet_session_cancel, client.session.get()).join();
    return true;
  });
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_CANCELLED);
  EXPECT_EQ(answer.tokens.size(), 3);
  EXPECT_TRUE(answers_as_if_new());
}

TEST_F(Lifetime, AnotherThreadCanCancelPrefill) {
  client.new_session({.batch = 8});
  const Tokens many = random_tokens(600);
  const Tokens uncancelled = Client().generate(many, greedy(3)).tokens;
  // A prefill can outrun the other thread, or be stopped before it starts, so try until one is caught midway.
  bool caught = false;
  for (int attempt = 0; attempt < 200 && !caught; ++attempt) {
    client.must(linnet_session_reset(client.session.get(), &client.error));
    std::atomic<bool> returned = false;
    std::thread canceller([&] {
      while (!returned) {
        std::this_thread::sleep_for(300us * (attempt + 1));
        linnet_session_cancel(client.session.get());
      }
    });
    const Answer cut = client.generate(many, greedy(3));
    returned = true;
    canceller.join();
    const Answer resumed = client.generate(many, greedy(3));
    ASSERT_EQ(resumed.tokens, uncancelled);
    caught = cut.result.finish_reason == LINNET_FINISH_CANCELLED && cut.chunks.empty() &&
             resumed.result.cached_tokens > 0 && resumed.result.cached_tokens < 590;
  }
  EXPECT_TRUE(caught);
}

TEST_F(Lifetime, CancellingAnIdleSessionDoesNothing) {
  linnet_session_cancel(client.session.get());
  EXPECT_TRUE(answers_as_if_new());
}

TEST_F(Lifetime, ASessionInUseIsBusy) {
  const auto intrude = [&] {
    EXPECT_EQ(linnet_session_reset(client.session.get(), nullptr), LINNET_BUSY);
    EXPECT_EQ(linnet_session_generate(client.session.get(), prompt.data(), 1, nullptr, nullptr, nullptr),
              LINNET_BUSY);
  };
  const Answer answer = client.generate(prompt, greedy(8), [&](const linnet_chunk&) {
    intrude();
    std::thread(intrude).join();
    return true;
  });
  EXPECT_EQ(answer.tokens, expected);
}

TEST_F(Lifetime, ACallbackCanCloseEverything) {
  const Answer answer = client.generate(prompt, greedy(8), [&](const linnet_chunk&) {
    client.session.reset();
    client.model.reset();
    client.engine.reset();
    return true;
  });
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_CANCELLED);
  EXPECT_EQ(answer.tokens.size(), 1);
}

TEST_F(Lifetime, ClosingFromAnotherThreadCancelsAndWaits) {
  std::thread closer;
  std::atomic<bool> closed = false;
  const Answer answer = client.generate(prompt, greedy(-1), [&](const linnet_chunk&) {
    if (!closer.joinable()) {
      closer = std::thread([&closed, session = client.session.release()] {
        linnet_session_close(session);
        closed = true;
      });
    }
    std::this_thread::sleep_for(20ms);
    EXPECT_FALSE(closed);
    return true;
  });
  closer.join();
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_CANCELLED);
}

TEST_F(Lifetime, ASessionOutlivesItsEngineAndModel) {
  client.engine.reset();
  client.model.reset();
  EXPECT_TRUE(answers_as_if_new());
}

#ifdef __linux__
// The leak checker sees the heap, but none of these.
TEST_F(Lifetime, AHundredRoundsLeaveNoMappingOrDescriptor) {
  const Path model = tiny_model("q8");
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto is_mapped = [&] {
    return contents_of("/proc/self/maps").find(model.filename()) != std::string::npos;
  };
  const auto before = descriptors();
  for (int round = 0; round < 100; ++round) {
    Client another(model, {.context = 16});
    ASSERT_EQ(another.generate(prompt, greedy(1)).tokens.size(), 1);
    ASSERT_TRUE(round > 0 || is_mapped());
  }
  EXPECT_FALSE(is_mapped());
  EXPECT_EQ(descriptors(), before);
}
#endif

}  // namespace
}  // namespace linnet::testing
