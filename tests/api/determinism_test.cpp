#include <algorithm>
#include <cstring>
#include <thread>

#include "client.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

struct Variant {
  const char *tier, *weights, *cache;
  bool float_activations;
};

void PrintTo(const Variant& variant, std::ostream* out) {
  *out << variant.tier << '_' << variant.weights << (variant.float_activations ? "_by_floats_" : "_")
       << variant.cache << "_cache";
}

std::vector<Variant> variants() {
  std::vector<Variant> all;
  for (const char* tier : tier_names()) {
    all.insert(all.end(), {{tier, "f32", "f32", false},
                           {tier, "q8", "f16", false},
                           {tier, "q4", "q8", false},
                           {tier, "q4", "k3v3", false},
                           {tier, "q4", "f32", true}});
  }
  return all;
}

// Whether `rows` equals the rows of `whole` that end at position `end`.
bool same_bits(const std::vector<float>& rows, const std::vector<float>& whole, size_t end) {
  return std::memcmp(rows.data(), &whole.at(end * kVocabulary - rows.size()), rows.size() * sizeof(float)) ==
         0;
}

Tokens first(const Tokens& tokens, size_t count) {
  return {tokens.data(), tokens.data() + count};
}

class Logits : public ::testing::TestWithParam<Variant> {
 protected:
  static Client client(uint32_t threads, uint32_t batch = 0) {
    const Variant& variant = GetParam();
    return Client(tiny_model(variant.weights),
                  {.batch = batch, .float_activations = variant.float_activations, .cache = variant.cache},
                  {.threads = threads, .kernels = variant.tier});
  }

  const Tokens tokens = random_tokens(41);
  const std::vector<float> whole = client(1).logits(tokens, 41);
};
INSTANTIATE_TEST_SUITE_P(Variants, Logits, ::testing::ValuesIn(variants()),
                         ::testing::PrintToStringParamName());

TEST_P(Logits, DoNotDependOnThreadsOrBatchSize) {
  for (const auto& [threads, batch] : {std::pair{2, 0}, {3, 40}, {5, 9}, {2, 1}}) {
    EXPECT_TRUE(same_bits(client(threads, batch).logits(tokens, 41), whole, 41))
        << threads << " threads, batch " << batch;
  }
}

TEST_P(Logits, DoNotDependOnHowTheSequenceArrives) {
  EXPECT_TRUE(same_bits(client(2).logits(tokens), whole, 41));
  Client split = client(2), singly = client(3);
  EXPECT_TRUE(same_bits(split.logits(first(tokens, 40), 3), whole, 40));
  EXPECT_TRUE(same_bits(split.logits(tokens), whole, 41));
  for (size_t end = 1; end <= 41; ++end)
    EXPECT_TRUE(same_bits(singly.logits(first(tokens, end)), whole, end)) << end;
}

TEST_P(Logits, DoNotDependOnWhatTheSessionHeld) {
  Client warm = client(2);
  Tokens other = random_tokens(70, 2);
  std::copy_n(tokens.begin(), 20, other.begin());
  EXPECT_FALSE(same_bits(warm.logits(other), whole, 41));
  EXPECT_TRUE(same_bits(warm.logits(tokens, 21), whole, 41)) << "after a fork";
  EXPECT_TRUE(same_bits(warm.logits(tokens), whole, 41)) << "the same again";
  EXPECT_TRUE(same_bits(warm.logits(first(tokens, 7)), whole, 7)) << "a prefix";
  EXPECT_TRUE(same_bits(warm.logits(tokens, 41), whole, 41)) << "rows that were cached";
}

TEST_P(Logits, DoNotDependOnSplitsAcrossSpans) {
  const Tokens many = random_tokens(515);
  const std::vector<float> all = client(1).logits(many, 262);
  Client split = client(3, 100);
  for (const size_t end : {254, 255, 256, 257, 258, 511, 512, 513, 515})
    EXPECT_TRUE(same_bits(split.logits(first(many, end)), all, end - (515 - 262))) << end;
}

TEST(Sessions, OnOneEngineDoNotDisturbEachOther) {
  for (const uint32_t threads : {1, 3}) {
    Client client(tiny_model("q4"), {}, {.threads = threads});
    std::vector<std::thread> callers;
    for (const unsigned seed : {1, 2, 3}) {
      const Tokens tokens = random_tokens(60, seed);
      callers.emplace_back([model = client.model.get(), tokens, alone = client.logits(tokens, 60)] {
        linnet_session* session = nullptr;
        ASSERT_EQ(linnet_session_create(model, nullptr, &session, nullptr), LINNET_OK);
        std::vector<float> row(kVocabulary);
        for (size_t end = 20; end <= 60; ++end) {
          EXPECT_EQ(linnet_session_logits(session, tokens.data(), end, 1, row.data(), nullptr), LINNET_OK);
          EXPECT_TRUE(same_bits(row, alone, end));
        }
        linnet_session_close(session);
      });
    }
    for (std::thread& caller : callers) caller.join();
  }
}

class Compiling : public ::testing::Test {
 protected:
  Compiling() { write_tiny_source(source); }

  TemporaryFolder source, target;
  CompileOptions options = {.source = source.path(), .output = target / "tiny.linnet"};
};

TEST_F(Compiling, GivesTheSameBytesOnAnyNumberOfThreads) {
  for (const char* weights : {"f32", "q8", "q4"}) {
    options.weights = weights;
    options.threads = 1;
    must(compile(options, tiny_key()));
    const std::string alone = contents_of(options.output);
    options.threads = 3;
    must(compile(options, tiny_key()));
    EXPECT_TRUE(contents_of(options.output) == alone) << weights;
  }
}

TEST_F(Compiling, LeavesNothingWhenCancelled) {
  options.weights = "q8";
  size_t reports = 0;
  options.progress = [&](const Progress&) { return ++reports > 0; };
  must(compile(options, tiny_key()));
  std::filesystem::remove(options.output);
  for (size_t left : {size_t{1}, (reports + 1) / 2, reports}) {
    options.progress = [&](const Progress&) { return --left > 0; };
    EXPECT_TRUE(fails_with(compile(options, tiny_key()), ErrorCode::kCancelled, "cancelled"));
    EXPECT_TRUE(std::filesystem::is_empty(target.path()));
  }
}

}  // namespace
}  // namespace linnet::testing
