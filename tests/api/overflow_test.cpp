#include <deque>

#include "client.h"

namespace linnet::testing {
namespace {

linnet_session_options rolling(uint32_t context, const char* cache = nullptr) {
  return {.context = context, .overflow = LINNET_OVERFLOW_ROLL, .cache = cache};
}

TEST(Rolling, AChatKeepsItsSystemTextAndItsLatestWholeTurns) {
  for (const auto& [weights, cache] :
       {std::pair{"q4", "q8"}, {"q4", "k3v3"}, {kWindowed, "k4v3"}, {kRecurrent, "q8"}}) {
    Client client(tiny_model(weights), rolling(400, cache));
    // Answers of letters alone are tokenised again as they were generated.
    std::vector<linnet_token_value> letters;
    for (linnet_token letter = 'a'; letter <= 'z'; ++letter) letters.push_back({letter, 100});
    linnet_generate_options options = greedy(20);
    options.logit_bias = letters.data();
    options.logit_bias_count = letters.size();
    std::deque<std::string> words;
    Messages messages = {{text("system"), text("You are a parrot, and this text must stay.")}};
    for (size_t turn = 0; turn < 20; ++turn) {
      const std::string& question = words.emplace_back(5 + turn * 17 % 60, 'A' + turn);
      messages.push_back({text("user"), text(question)});
      const Answer answer = client.chat(messages, options);
      const linnet_generate_result& result = answer.result;
      ASSERT_EQ(answer.tokens.size(), 20);
      if (turn > 0) {
        EXPECT_EQ(result.prompt_tokens - result.cached_tokens,
                  question.size() + std::string_view("x>\n<user\n>\n<assistant\n").size());
      }

      Messages kept = messages;
      ASSERT_EQ(result.dropped_messages % 2, 0);
      kept.erase(kept.begin() + 1, kept.begin() + 1 + result.dropped_messages);
      Tokens expected = client.tokenize_chat(kept);
      EXPECT_EQ(result.dropped_tokens, client.tokenize_chat(messages).size() - expected.size());
      expected.insert(expected.end(), answer.tokens.begin(), answer.tokens.end() - 1);
      ASSERT_EQ(client.held(), expected) << cache << ", turn " << turn;
      if (turn > 5) {
        EXPECT_GT(expected.size(), 400 - 105) << "no more is dropped than must be";
      }
      messages.push_back({text("assistant"), text(words.emplace_back(answer.text))});
    }
  }
}

TEST(Rolling, AHostMayForgetWhatWasDropped) {
  const Tokens text = random_tokens(240);
  const auto rolled = [&] {
    Client client(tiny_model("q4"), rolling(200));
    client.logits({text.begin(), text.begin() + 200});
    client.logits({text.begin(), text.end() - 1});
    return client;
  };
  Client forgetful = rolled();
  forgetful.must(linnet_session_forget_dropped(forgetful.session.get(), &forgetful.error));
  Tokens kept = forgetful.held();
  kept.push_back(text.back());
  EXPECT_TRUE(forgetful.logits(kept) == rolled().logits(text));
}

TEST(Rolling, ANewSessionGivesALongChatTheAnswerToWhatFits) {
  const std::string filler(100, 'f');
  const linnet_message system = {text("system"), text("Be brief.")}, user = {text("user"), text(filler)},
                       reply = {text("assistant"), text(filler)}, last = {text("user"), text("Well?")};
  Client client(tiny_model("q4"), rolling(300));
  const Answer answer = client.chat({system, user, reply, user, reply, user, reply, last}, greedy(5));
  EXPECT_EQ(answer.result.dropped_messages, 4);
  EXPECT_EQ(answer.tokens, Client(tiny_model("q4")).chat({system, user, reply, last}, greedy(5)).tokens);
}

TEST(Rolling, AMessageThatCannotFitIsRefusedWithBothCounts) {
  const std::string huge(300, 'h');
  const Messages messages = {
      {text("user"), text("Hi")}, {text("assistant"), text("Yes?")}, {text("user"), text(huge)}};
  Client client(tiny_model("q4"), rolling(200));
  const linnet_chat chat = chat_of(messages);
  EXPECT_TRUE(client.failed(
      linnet_session_chat(client.session.get(), &chat, nullptr, nullptr, &client.error), LINNET_CONTEXT_FULL,
      concat(client.tokenize_chat(messages).size(), " tokens, and the context holds 200")));
}

TEST(Rolling, OneGenerationGoesOnInAnyContext) {
  const Tokens prompt = random_tokens(10);
  for (const char* weights : {"q4", kWindowed, kRecurrent}) {
    for (const char* cache : {"q8", "k2v2"}) {
      for (const uint32_t context : {12, 65, 130, 300}) {
        Client client(tiny_model(weights), rolling(context, cache));
        linnet_generate_options options = greedy(700);
        options.keep_tokens = 7;
        options.frequency_penalty = 0.5f;
        const Answer answer = client.generate(prompt, options);
        ASSERT_EQ(answer.tokens.size(), 700);
        const Tokens held = client.held();
        EXPECT_EQ(held.size() + answer.result.dropped_tokens, 709);
        Tokens expected(prompt.begin(), prompt.begin() + 7);
        expected.insert(expected.end(), answer.tokens.end() - 1 - (held.size() - 7), answer.tokens.end() - 1);
        EXPECT_EQ(held, expected) << cache << ", " << context;
      }
    }
  }
}

TEST(Rolling, EndsWithLengthIfNothingMayGo) {
  Client client(tiny_model("q4"), rolling(20));
  linnet_generate_options options = greedy(100);
  options.keep_tokens = 20;
  const Answer answer = client.generate(random_tokens(10), options);
  EXPECT_EQ(answer.tokens.size(), 11);
  EXPECT_EQ(answer.result.finish_reason, LINNET_FINISH_LENGTH);
}

TEST(Rolling, WhatHasSeenDroppedTextServesNoOtherPrompt) {
  const auto rolled = [] {
    Client client(tiny_model("q4"), rolling(200));
    client.logits(random_tokens(200));
    client.logits(random_tokens(230));
    return client;
  };
  Client client = rolled();
  const Tokens kept = client.held();
  const std::vector<float> cold = Client(tiny_model("q4")).logits(kept);
  EXPECT_FALSE(client.logits(random_tokens(230)) == cold);

  const auto donor = std::move(client.session);
  client.new_session();
  EXPECT_TRUE(client.logits(kept) == cold) << "in another session";
  EXPECT_TRUE(rolled().logits(kept) == cold) << "in the same session";
  Tokens edited = random_tokens(230);
  edited[10] ^= 1;
  EXPECT_TRUE(rolled().logits(edited) == cold) << "when the dropped text was changed";
}

}  // namespace
}  // namespace linnet::testing
