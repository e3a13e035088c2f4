#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/results.h"

namespace linnet::testing {
namespace {

using Floats = std::vector<float>;

Result<Token> choose(Sampler& sampler, const Floats& logits, const SamplingOptions& options,
                     size_t position) {
  LINNET_ASSIGN(const Candidates candidates, sampler.candidates(logits, options));
  return candidates.draw(options, position);
}

// Distinct, and falling off as in a language model.
Floats shuffled_logits(size_t count, float steepness) {
  Floats logits(count);
  for (size_t rank = 0; rank < count; ++rank)
    logits[rank * 7919 % count] = 3 - steepness * std::log(static_cast<float>(rank) + 1);
  return logits;
}

// Sorts the whole vocabulary and cuts it, as transformers does.
std::vector<double> exact_distribution(const Floats& logits, const SamplingOptions& options) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  if (options.top_k > 0) order.resize(std::min<size_t>(options.top_k, order.size()));
  const auto weight = [&](size_t token) {
    return std::exp((double{logits[token]} - logits[order[0]]) / options.temperature);
  };
  double total = 0, kept = 0;
  for (const size_t token : order) total += weight(token);
  std::vector<double> chances(logits.size());
  for (const size_t token : order) {
    if (kept >= options.top_p * total || weight(token) < options.min_p) break;
    kept += chances[token] = weight(token);
  }
  for (double& chance : chances) chance /= kept;
  return chances;
}

// Pearson's statistic, with rare tokens pooled, as standard deviations of a normal (Wilson and Hilferty).
double surprise(const std::vector<int>& counts, const std::vector<double>& chances, int draws) {
  double statistic = 0, freedom = -1, seen = 0, expected = 0;
  for (size_t token = 0; token < counts.size(); ++token) {
    seen += counts[token];
    expected += chances[token] * draws;
    if (expected < 10) continue;
    statistic += (seen - expected) * (seen - expected) / expected;
    ++freedom;
    seen = expected = 0;
  }
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

class Sampling : public ::testing::Test {
 protected:
  const std::vector<Kernels> tiers = available_kernels();
  const Kernels& best = tiers.back();
};

TEST_F(Sampling, FrequenciesMatchTheExactDistribution) {
  constexpr int kDraws = 6000;
  const Floats logits = shuffled_logits(203, 1.1f);
  Sampler sampler(best, logits.size(), {});
  const SamplingOptions cases[] = {{1},
                                   {0.5f},
                                   {2},
                                   {1, 5},
                                   {1, 1000},
                                   {0.8f, 0, 0.7f},
                                   {2, 0, 0.8f},
                                   {1.5f, 20, 0.6f},
                                   {1.5f, 0, 1, 0.2f},
                                   {0.7f, 40, 0.95f, 0.05f}};
  for (SamplingOptions options : cases) {
    SCOPED_TRACE(
        concat("temperature ", options.temperature, ", top-k ", options.top_k, ", top-p ", options.top_p));
    const std::vector<double> chances = exact_distribution(logits, options);
    std::vector<int> counts(logits.size());
    for (int draw = 0; draw < kDraws; ++draw) {
      options.seed = draw / 100;  // Neighbouring seeds and neighbouring positions must both be independent.
      ++counts[must(choose(sampler, logits, options, draw % 100))];
    }
    for (size_t token = 0; token < logits.size(); ++token) {
      EXPECT_TRUE(chances[token] > 0 || counts[token] == 0) << "token " << token << " was cut off";
      EXPECT_TRUE(chances[token] * kDraws < 15 || counts[token] > 0) << "token " << token << " never came";
    }
    EXPECT_LT(surprise(counts, chances, kDraws), 4);
  }
}

TEST_F(Sampling, EveryWayToBeGreedyTakesTheLargest) {
  for (const Kernels& tier : tiers) {
    for (const size_t vocabulary : {1, 33, 5000}) {
      Sampler sampler(tier, vocabulary, {});
      Floats logits = shuffled_logits(vocabulary, 0.1f);
      logits.back() = 3.5f;
      for (const SamplingOptions& options : {SamplingOptions{0}, {1e-30f}, {5, 1}, {5, 0, 0}, {5, 0, 1, 1}})
        EXPECT_EQ(must(choose(sampler, logits, options, 0)), vocabulary - 1) << tier.name;
      EXPECT_EQ(must(choose(sampler, Floats(vocabulary, -2), {}, 0)), 0) << "a tie goes to the lowest id";
    }
  }
}

TEST_F(Sampling, TheLikeliestTokensAreThoseOfAFullSort) {
  std::mt19937 random(1);
  for (const Kernels& tier : tiers) {
    Floats logits(5003);
    for (float& logit : logits) logit = static_cast<float>(random() % 700) / 100;  // With many ties.
    std::vector<Token> order(logits.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Token token) { return std::pair(-logits[token], token); });
    Sampler sampler(tier, logits.size(), {});
    for (const size_t count : {0, 1, 17, 64, 3000}) {
      std::vector<TokenValue> space(count);
      std::span<TokenValue> top = space;
      must(sampler.log_probabilities(logits, top));
      EXPECT_TRUE(std::ranges::equal(top, std::span(order).first(count), {}, &TokenValue::token)) << count;
    }
  }
}

TEST_F(Sampling, BiasAndPenaltiesFollowTheirDefinitions) {
  const Token banned[] = {4}, sequence[] = {0, 1, 2, 3, 2};
  const TokenValue bias[] = {{0, 1.5f}, {4, 100}};
  Sampler sampler(best, 5, banned);
  const auto adjusted = [&](const SamplingOptions& options) {
    Floats logits = {2, -2, 4, 1, 9};
    sampler.adjust(logits, options, sequence, 3);
    return logits;
  };
  EXPECT_EQ(adjusted({.logit_bias = bias}), (Floats{3.5f, -2, 4, 1, -INFINITY}));
  EXPECT_EQ(adjusted({.repeat_penalty = 2, .repeat_last_n = -1}), (Floats{1, -4, 2, 0.5f, -INFINITY}));
  EXPECT_EQ(adjusted({.repeat_penalty = 2, .repeat_last_n = 1}), (Floats{2, -2, 2, 1, -INFINITY}));
  EXPECT_EQ(adjusted({.repeat_penalty = 2, .repeat_last_n = 0}), (Floats{2, -2, 4, 1, -INFINITY}));
  EXPECT_EQ(adjusted({.frequency_penalty = 0.5f}), (Floats{2, -2, 3, 0.5f, -INFINITY}));
  EXPECT_EQ(adjusted({.presence_penalty = 0.5f}), (Floats{2, -2, 3.5f, 0.5f, -INFINITY}));
}

TEST_F(Sampling, NanOrNothingToChooseIsAnError) {
  for (const Kernels& tier : tiers) {
    Sampler sampler(tier, 100, {});
    for (const SamplingOptions& options : {SamplingOptions{0}, {1}, {1, 5}, {1, 5, 0.5f}, {1, 0, 0.5f}}) {
      Floats logits(100, -INFINITY);
      EXPECT_TRUE(
          fails_with(choose(sampler, logits, options, 0), ErrorCode::kInvalidArgument, "every token"));
      logits[70] = -50;
      EXPECT_EQ(must(choose(sampler, logits, options, 0)), 70);
      for (const float bad : {NAN, INFINITY}) {
        logits[99] = bad;
        EXPECT_TRUE(fails_with(choose(sampler, logits, options, 0), ErrorCode::kNumerical, "NaN"));
      }
    }
  }
}

}  // namespace
}  // namespace linnet::testing
