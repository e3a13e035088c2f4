#include <barrier>
#include <thread>

#include "client.h"

namespace linnet::testing {
namespace {

using Session = Owned<linnet_session, linnet_session_close>;

// Each has a prompt, a length and a way of sampling of its own.
struct Talker {
  Talker(Client& client, unsigned own_number) : number(own_number) {
    client.new_session({.batch = number == 3 ? 2u : 0u,
                        .float_activations = number == 5,
                        .cache = number % 2 ? "k4v4" : nullptr,
                        .draft_depth = 3});
    session = std::move(client.session);
  }

  void talk(const std::function<void(size_t)>& after_token) {
    Tokens prompt = random_tokens(10 + 25 * number, number);
    prompt.insert(prompt.end(), prompt.begin(), prompt.begin() + 5);
    on_token = after_token;
    linnet_generate_options options = greedy(70 + 3 * static_cast<int32_t>(number));
    options.temperature = number % 3 == 0 ? 0 : 1.5f;
    options.has_seed = true, options.logprobs = number % 2 == 0, options.user = this;
    options.on_chunk = [](void* user, const linnet_chunk* chunk) {
      auto& self = *static_cast<Talker*>(user);
      if (chunk->token < 0) return true;
      self.said.emplace_back(chunk->token, chunk->logprob);
      self.on_token(self.said.size());
      return true;
    };
    EXPECT_EQ(
        linnet_session_generate(session.get(), prompt.data(), prompt.size(), &options, &result, nullptr),
        LINNET_OK);
  }

  unsigned number;
  Session session;
  std::function<void(size_t)> on_token;
  std::vector<std::pair<linnet_token, float>> said;
  linnet_generate_result result = {.size = sizeof result};
};

TEST(SharedPasses, GiveEachSessionWhatItGetsAlone) {
  constexpr unsigned kSessions = 11;  // More than one pass takes.
  for (const char* kind : {"q4", kWindowed, kRecurrent}) {
    Client client(tiny_model(kind));
    std::vector<Talker> crowd;
    crowd.reserve(kSessions);
    for (unsigned number = 0; number < kSessions; ++number) crowd.emplace_back(client, number);
    std::barrier in_step(kSessions);
    {
      std::vector<std::jthread> threads;
      threads.reserve(kSessions);
      for (Talker& talker : crowd) {
        threads.emplace_back([&] {
          talker.talk([&](size_t count) {
            if (count % 10 == 0 && count <= 60) in_step.arrive_and_wait();
          });
        });
      }
    }
    for (const Talker& talker : crowd) {
      Client other(tiny_model(kind));
      Talker alone(other, talker.number);
      alone.talk([](size_t) {});
      EXPECT_EQ(talker.said, alone.said) << kind << ' ' << talker.number;
    }
  }
}

TEST(SharedPasses, GoOnWithoutASessionThatIsHeldUp) {
  Client client(tiny_model("q4"));
  Talker slow(client, 0), quick(client, 2);
  std::barrier meeting(2);
  const std::jthread thread([&] {
    slow.talk([&](size_t count) {
      if (count == 10 || count == 20) meeting.arrive_and_wait();
    });
  });
  quick.talk([&](size_t count) {
    if (count == 10) meeting.arrive_and_wait();
  });
  EXPECT_EQ(quick.said.size(), 76);
  meeting.arrive_and_wait();
}

}  // namespace
}  // namespace linnet::testing
