#include <algorithm>
#include <cmath>

#include "client.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

constexpr linnet_status kInvalid = LINNET_INVALID_ARGUMENT;

class Arguments : public ::testing::Test, protected Client {
 protected:
  linnet_status open(const Path& path, linnet_model_options options = {.trust_any_signer = true}) {
    options.size = sizeof options;
    linnet_model* opened = nullptr;
    const linnet_status status = linnet_model_open(engine.get(), path.c_str(), &options, &opened, &error);
    EXPECT_EQ(opened != nullptr, status == LINNET_OK);
    linnet_model_close(opened);
    return status;
  }

  linnet_status create(linnet_session_options options) {
    options.size = sizeof options;
    linnet_session* made = nullptr;
    const linnet_status status = linnet_session_create(model.get(), &options, &made, &error);
    linnet_session_close(made);
    return status;
  }

  linnet_status run(const Tokens& prompt, const linnet_generate_options& options = greedy(1)) {
    return linnet_session_generate(session.get(), prompt.data(), prompt.size(), &options, nullptr, &error);
  }

  TemporaryFolder folder;
};

TEST_F(Arguments, EachKindOfBadFileHasItsOwnStatus) {
  std::string file = contents_of(tiny_model());
  EXPECT_TRUE(failed(open(folder / "absent"), LINNET_NOT_FOUND, "absent"));
  EXPECT_TRUE(failed(open(folder.write("text", "hello")), LINNET_MALFORMED, "not a Linnet model"));
  EXPECT_TRUE(failed(open(folder.write("cut", file.substr(0, 9000))), LINNET_TRUNCATED, "cut short"));
  file[9000] ^= 1;
  EXPECT_TRUE(failed(open(folder.write("flipped", file)), LINNET_DAMAGED, "damaged"));
}

TEST_F(Arguments, TrustMustBeStated) {
  linnet_public_key keys[2] = {};
  std::ranges::copy(tiny_key().public_key(), keys[1].bytes);
  EXPECT_TRUE(failed(open(tiny_model(), {}), kInvalid, "trusted_keys"));
  EXPECT_TRUE(failed(open(tiny_model(), {0, keys, 1}), LINNET_UNTRUSTED, "not trusted"));
  EXPECT_EQ(open(tiny_model(), {0, keys, 2}), LINNET_OK);
}

TEST_F(Arguments, AModelRunsFromAnOddOffsetOfAClosedDescriptor) {
  const linnet_model_options trust = {.size = sizeof trust, .trust_any_signer = true};
  const Messages messages = {{text("user"), text("Hello")}};
  for (const char* weights : {"f32", "q8", "q4"}) {
    const std::string file = contents_of(tiny_model(weights));
    const Path archive = folder.write(weights, std::string(4099, 'x') + file + "more");
    linnet_model* opened = nullptr;
    must(linnet_model_open_descriptor(engine.get(), testing::must(File::open(archive)).descriptor(), 4099,
                                      file.size(), &trust, &opened, &error));
    model.reset(opened);
    new_session();
    Client plain(tiny_model(weights));
    EXPECT_EQ(logits(tokenize_chat(messages)), plain.logits(plain.tokenize_chat(messages))) << weights;
  }
}

TEST_F(Arguments, NullIsRefusedOrIgnored) {
  const linnet_token token = 1;
  linnet_session* made = nullptr;
  size_t count = 0;
  EXPECT_TRUE(failed(linnet_engine_create(nullptr, nullptr, &error), kInvalid, "engine"));
  EXPECT_TRUE(failed(linnet_session_create(nullptr, nullptr, &made, &error), kInvalid, "model"));
  EXPECT_TRUE(failed(linnet_session_reset(nullptr, &error), kInvalid, "session"));
  EXPECT_TRUE(
      failed(linnet_session_chat(session.get(), nullptr, nullptr, nullptr, &error), kInvalid, "chat"));
  EXPECT_TRUE(
      failed(linnet_session_logits(session.get(), nullptr, 1, 0, nullptr, &error), kInvalid, "tokens"));
  EXPECT_TRUE(
      failed(linnet_session_logits(session.get(), &token, 1, 1, nullptr, &error), kInvalid, "logits"));
  EXPECT_TRUE(
      failed(linnet_tokenize(model.get(), {nullptr, 3}, 0, nullptr, 0, &count, &error), kInvalid, "text"));
  EXPECT_EQ(linnet_tokenize(model.get(), text("a"), 0, nullptr, 0, nullptr, nullptr), kInvalid);
  linnet_session_cancel(nullptr);
  linnet_session_close(nullptr);
  linnet_model_close(nullptr);
  linnet_engine_close(nullptr);
}

TEST_F(Arguments, UnknownNamesAreQuoted) {
  const linnet_engine_options options = {.size = sizeof options, .kernels = "abacus"};
  linnet_engine* made = nullptr;
  EXPECT_NE(linnet_engine_create(&options, &made, &error), LINNET_OK);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "abacus", error.message);
  EXPECT_TRUE(failed(create({.cache = "f7"}), kInvalid, "f7"));
  EXPECT_TRUE(failed(create({.context = UINT32_MAX}), LINNET_LIMIT, "context"));
  EXPECT_TRUE(failed(create({.batch = UINT32_MAX}), LINNET_LIMIT, "batch"));
}

TEST_F(Arguments, TokensMustExist) {
  EXPECT_TRUE(failed(run({}), kInvalid, "no tokens"));
  EXPECT_TRUE(failed(run({1, -1}), kInvalid, "token -1"));
  EXPECT_TRUE(failed(run({kVocabulary}), kInvalid, "token 270"));
  EXPECT_THROW(logits({1, 2}, 3), std::runtime_error);
  EXPECT_EQ(view(linnet_token_piece(model.get(), 'a')), "a");
  for (const linnet_token absent : {-1, kFirstPadding, INT32_MAX})
    EXPECT_EQ(view(linnet_token_piece(model.get(), absent)), "");
}

TEST_F(Arguments, SamplingOptionsAreChecked) {
  using Options = linnet_generate_options;
  const auto with = [&]<typename T>(T Options::* field, std::type_identity_t<T> value) {
    Options options = greedy(1);
    options.*field = value;
    return run({1}, options);
  };
  EXPECT_TRUE(failed(with(&Options::temperature, -1), kInvalid, "temperature"));
  EXPECT_TRUE(failed(with(&Options::temperature, NAN), kInvalid, "temperature"));
  EXPECT_TRUE(failed(with(&Options::top_p, 1.5f), kInvalid, "top_p"));
  EXPECT_TRUE(failed(with(&Options::min_p, 2), kInvalid, "min_p"));
  EXPECT_TRUE(failed(with(&Options::repeat_penalty, 0), kInvalid, "repeat_penalty"));
  EXPECT_TRUE(failed(with(&Options::presence_penalty, INFINITY), kInvalid, "presence_penalty"));
  EXPECT_TRUE(failed(with(&Options::top_logprobs, 65), LINNET_LIMIT, "64"));
  EXPECT_TRUE(failed(with(&Options::stop_count, 1), kInvalid, "stops"));
  EXPECT_TRUE(failed(with(&Options::logit_bias_count, 1), kInvalid, "logit_bias"));
  EXPECT_TRUE(failed(with(&Options::size, 0), kInvalid, "size"));
  EXPECT_EQ(with(&Options::top_k, UINT32_MAX), LINNET_OK);
}

TEST_F(Arguments, StructsMayBeOlderOrNewer) {
  linnet_generate_options older = greedy(2);
  older.size = offsetof(linnet_generate_options, temperature);
  older.temperature = NAN;
  EXPECT_EQ(run({1}, older), LINNET_OK);

  struct {
    linnet_generate_options known = greedy(1);
    uint64_t added = 0;
  } newer;
  newer.known.size = sizeof newer;
  EXPECT_EQ(run({1}, newer.known), LINNET_OK);
  newer.added = 1;
  EXPECT_EQ(run({1}, newer.known), LINNET_UNSUPPORTED);
}

TEST_F(Arguments, TokenizingRespectsTheCapacity) {
  Tokens tokens(3, -7);
  size_t count = 0;
  must(linnet_tokenize(model.get(), text("abcd"), 0, tokens.data(), 2, &count, &error));
  EXPECT_EQ(count, 4);
  EXPECT_EQ(tokens, (Tokens{'a', 'b', -7}));
}

TEST_F(Arguments, AChatMustBeWellFormed) {
  const auto render = [&](const Messages& messages, std::string_view variables = "") {
    linnet_chat conversation = chat_of(messages);
    conversation.template_variables = text(variables);
    size_t count = 0;
    return linnet_tokenize_chat(model.get(), &conversation, nullptr, 0, &count, &error);
  };
  EXPECT_TRUE(failed(render({}), kInvalid, "no messages"));
  EXPECT_TRUE(failed(render({{text("user"), text("caf\xE9")}}), kInvalid, "UTF-8"));
  EXPECT_TRUE(failed(render({{text("user"), text("a")}}, "{"), LINNET_MALFORMED, "template_variables"));
}

}  // namespace
}  // namespace linnet::testing
