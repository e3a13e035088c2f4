// Without a seed, speculation may change the text but not its distribution.

#include <cmath>
#include <map>

#include "api/handles.h"
#include "client.h"
#include "engine/session.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

constexpr size_t kLetters = 3, kLength = 4, kSamples = 3000;
constexpr float kTemperature = 1.5f, kPenalty = 0.4f;

const Tokens& short_prompt() {
  static const Tokens prompt = spell("abcabb");
  return prompt;
}

// The chance of each answer, from the model's logits: of four letters, top-k keeps three, after the penalty.
void add_chances(Client& client, Tokens answer, double chance, std::map<Tokens, double>& chances) {
  if (answer.size() == kLength) {
    chances[answer] = chance;
    return;
  }
  Tokens text = short_prompt();
  text.insert(text.end(), answer.begin(), answer.end());
  const std::vector<float> logits = client.logits(text);
  std::vector<std::pair<double, Token>> weights;
  for (const Token letter : spell("abcd"))
    weights.emplace_back(
        std::exp((logits[letter] - kPenalty * static_cast<float>(std::ranges::count(answer, letter))) /
                 kTemperature),
        letter);
  std::ranges::sort(weights, std::greater());
  weights.resize(kLetters);
  answer.push_back(0);
  for (const auto& [weight, letter] : weights) {
    answer.back() = letter;
    add_chances(client, answer, chance * weight / (weights[0].first + weights[1].first + weights[2].first),
                chances);
  }
}

// Halves the odds that it reports, so that a guess stands with probability min(1, 2p / q).
class Understater final : public Drafter {
 public:
  explicit Understater(std::unique_ptr<Drafter> honest) : honest_(std::move(honest)) {}

  std::span<const float> priors() const override { return honest_->priors(); }
  std::optional<Effort> effort(const DraftRequest& request) override { return honest_->effort(request); }
  std::optional<Guess> guess(const DraftRequest& request) override {
    std::optional<Guess> guess = honest_->guess(request);
    if (!guess) return guess;
    std::vector<TokenValue>& odds = odds_[request.guesses()];
    odds.assign(guess->odds.begin(), guess->odds.end());
    for (TokenValue& one : odds) one.value /= 2;
    guess->odds = odds;
    return guess;
  }

 private:
  std::unique_ptr<Drafter> honest_;
  std::array<std::vector<TokenValue>, kMaxGuesses> odds_;
};

struct Collector final : ChunkSink {
  Tokens tokens;

  bool take(const Chunk& chunk) override {
    tokens.push_back(chunk.token);
    return true;
  }
};

// Pearson's statistic, as standard deviations above what the right distribution gives, by Wilson and
// Hilferty.
double misfit(Speculation speculation, size_t depth, bool seed_was_given, bool biased = false) {
  Client client(tiny_model("f32"), {}, {.threads = 1});
  std::map<Tokens, double> chances;
  add_chances(client, {}, 1, chances);

  const auto draft = client.open(tiny_model(kRecurrent));
  const std::shared_ptr<const Model>& model = client.model->model;
  auto evaluator = must(
      Evaluator::create(*model, {.context = 16,
                                 .speculation = speculation,
                                 .draft_depth = depth,
                                 .draft = speculation == Speculation::kLookup ? nullptr : draft->model}));
  Drafters drafters = must(make_drafters(*evaluator));
  if (biased) drafters.back() = std::make_unique<Understater>(std::move(drafters.back()));
  linnet::Session session(model, std::move(evaluator), std::move(drafters));

  const TokenValue letters[] = {{'a', 50}, {'b', 50}, {'c', 50}, {'d', 50}};
  std::map<Tokens, double> counts;
  size_t drafted = 0, accepted = 0;
  const std::atomic<bool> cancelled = false;
  for (uint64_t seed = 0; seed < kSamples; ++seed) {
    const SamplingOptions sampling = {.temperature = kTemperature,
                                      .top_k = kLetters,
                                      .frequency_penalty = kPenalty,
                                      .seed = seed,
                                      .logit_bias = letters,
                                      .seed_was_given = seed_was_given};
    Collector answer;
    const Stepper::Counts guesses =
        must(session.generate({short_prompt()}, {sampling, kLength}, answer, cancelled)).speculation;
    drafted += guesses.drafted;
    accepted += guesses.accepted;
    if (!chances.contains(answer.tokens)) return INFINITY;
    ++counts[answer.tokens];
  }
  EXPECT_GT(accepted, kSamples / 10);
  EXPECT_GT(drafted, accepted + kSamples / 10);

  // Rare answers share one cell.
  double statistic = 0, freedom = 0, rare_count = 0, rare_expected = 0;
  for (const auto& [answer, chance] : chances) {
    const double expected = chance * kSamples;
    if (expected < 5) {
      rare_count += counts[answer];
      rare_expected += expected;
    } else {
      statistic += std::pow(counts[answer] - expected, 2) / expected;
      ++freedom;
    }
  }
  if (rare_expected > 0) statistic += std::pow(rare_count - rare_expected, 2) / rare_expected;
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

constexpr double kMostMisfit = 3.7;  // Chance passes it once in 10,000.

TEST(SpeculativeSampling, GivesTheModelsOwnDistribution) {
  EXPECT_LT(misfit(Speculation::kDraft, 2, false), kMostMisfit);
  EXPECT_LT(misfit(Speculation::kDraft, 1, true), kMostMisfit);
  EXPECT_LT(misfit(Speculation::kLookup, 2, false), kMostMisfit);
  EXPECT_LT(misfit(Speculation::kAuto, 2, false), kMostMisfit);
}

TEST(SpeculativeSampling, ABiasedAcceptanceRuleIsCaught) {
  EXPECT_GT(misfit(Speculation::kDraft, 2, false, true), kMostMisfit);
}

}  // namespace
}  // namespace linnet::testing
