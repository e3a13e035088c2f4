#include "engine/speculation/speculator.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "engine/speculation/lookup_drafter.h"

namespace linnet::testing {
namespace {

struct Text {
  explicit Text(std::string_view letters) {
    const std::vector<Token> tokens(letters.begin(), letters.end());
    sequence.restore(tokens, {});
  }
  DraftRequest request() const { return {sequence, sequence.tokens(), sampling, 0, 0, cancelled}; }

  Sequence sequence{64, false};
  SamplingOptions sampling;
  std::atomic<bool> cancelled = false;
};

TEST(LookupDrafter, FollowsTheLongestMatchAndThenTheLatest) {
  LookupDrafter drafter;
  const auto guess = [&](std::string_view letters) {
    return drafter.guess(Text(letters).request()).value_or(Guess{'-'});
  };
  EXPECT_EQ(guess("abc1 bc2 c3 abc").token, '1');
  EXPECT_EQ(guess("bc1.bc2 abc").token, '2');
  EXPECT_EQ(guess("aa").token, 'a');
  EXPECT_EQ(guess("abc").token, '-');
  EXPECT_EQ(guess("a").token, '-');
  const auto prior = [&](std::string_view letters) { return drafter.priors()[guess(letters).evidence]; };
  EXPECT_GT(prior("bc1.bc1 abc"), prior("bc1.bc2 abc"));
  EXPECT_GT(prior("abc1 abc"), prior("c1 abc"));
}

class Constant final : public Drafter {
 public:
  explicit Constant(Token token, Effort effort = {}) : token_(token), effort_(effort) {}

  std::span<const float> priors() const override { return {&kPrior, 1}; }
  std::optional<Effort> effort(const DraftRequest&) override { return effort_; }
  std::optional<Guess> guess(const DraftRequest&) override { return Guess{token_}; }

 private:
  static constexpr float kPrior = 0.6f;
  Token token_;
  Effort effort_;
};

// A simulated model, which says 'a' with some probability and otherwise 'b', on a machine with some costs.
struct Simulation {
  explicit Simulation(std::initializer_list<Token> guesses, Drafter::Effort effort = {})
      : speculator(
            [&] {
              Drafters drafters;
              for (const Token token : guesses) drafters.push_back(std::make_unique<Constant>(token, effort));
              return drafters;
            }(),
            {.context = 64}) {}

  // Tokens for the time of one plain pass.
  double speed(double chance_of_a, const std::function<double(double)>& seconds_for_rows,
               size_t passes = 1000) {
    double tokens = 0, seconds = 0;
    for (size_t pass = 0; pass < passes; ++pass) {
      const auto chain = speculator.draft(text.request(), kMaxGuesses, 100);
      for (size_t row = 0; row <= chain.size(); ++row) {
        const Token said =
            static_cast<double>(random() % 1000) < 1000 * chance_of_a ? Token{'a'} : Token{'b'};
        speculator.learn(row, said);
        ++tokens;
        if (row < chain.size() && chain[row].token != said) break;
      }
      const double taken = seconds_for_rows(static_cast<double>(chain.size() + 1));
      speculator.learn_cost(chain.size() + 1, taken * (0.9 + static_cast<double>(random() % 200) / 1000));
      seconds += taken;
    }
    return tokens / seconds * seconds_for_rows(1);
  }

  Text text{"x"};
  Speculator speculator;
  std::mt19937 random;
};

double best_fixed_depth(double chance, const std::function<double(double)>& seconds_for_rows) {
  double best = 0;
  for (int rows = 1; rows <= 8; ++rows)
    best = std::max(
        best, (1 - std::pow(chance, rows)) / (1 - chance) / seconds_for_rows(rows) * seconds_for_rows(1));
  return best;
}

TEST(Speculator, ComesCloseToTheBestFixedDepthOnAnyMachine) {
  const std::function<double(double)> machines[] = {
      [](double rows) { return 0.05 * (0.97 + 0.03 * rows); },
      [](double rows) { return 0.002 * (0.6 + 0.4 * rows); },
      [](double rows) { return std::max(1.0, rows / 3); },
      [](double rows) { return rows == 1 ? 1 : 1.8 + 0.1 * rows; }, [](double rows) { return rows; }};
  for (size_t index = 0; index < std::size(machines); ++index) {
    for (const double chance : {0.02, 0.3, 0.6, 0.9}) {
      const double speed = Simulation({'a'}).speed(chance, machines[index], 3000);
      EXPECT_GT(speed, std::max(0.97, 0.92 * best_fixed_depth(chance, machines[index])))
          << index << ", " << chance;
    }
  }
}

TEST(Speculator, BacksOffComesBackAndChangesDrafter) {
  const auto machine = [](double rows) { return 0.7 + 0.3 * rows; };
  Simulation one({'a'}), two({'a', 'b'});
  EXPECT_GT(one.speed(0, machine), 0.99);
  EXPECT_GT(one.speed(1, machine, 200), 2.3);
  EXPECT_GT(two.speed(1, machine, 200), 2.4);
  EXPECT_GT(two.speed(0, machine, 200), 2);
}

TEST(Speculator, LeavesADrafterThatCostsMoreThanItCouldSave) {
  const auto guesses = [](Drafter::Effort effort, size_t horizon) {
    Simulation simulation({'a'}, effort);
    return simulation.speculator.draft(simulation.text.request(), kMaxGuesses, horizon).size();
  };
  EXPECT_GT(guesses({0.1}, 50), 0);
  EXPECT_EQ(guesses({0.9}, 50), 0);
  EXPECT_EQ(guesses({0.1, 40}, 50), 0);
  EXPECT_GT(guesses({0.1, 40}, 1000), 0);
}

}  // namespace
}  // namespace linnet::testing
