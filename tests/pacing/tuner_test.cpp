#include <gtest/gtest.h>

#include <numeric>

#include "base/statistics.h"
#include "simulated_phone.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

const Crew kAll = {8}, kBig = {2, parse_cpu_list("6-7")}, kLittle = {6, parse_cpu_list("0-5")};

Tuning tuned(SimulatedPhone& phone, const Schedule& usual, double seconds, const Goal& goal = {}) {
  return must(tune(phone, {two_and_six(), usual, goal, seconds}));
}

TEST(Simulation, GivesThePublishedFigures) {
  const auto short_rate = [](const Crew& crew, bool is_prefill) {
    return 64 / SimulatedPhone().work(crew, 64, is_prefill);
  };
  EXPECT_NEAR(short_rate(kBig, true), 54.9, 0.1);
  EXPECT_NEAR(short_rate(kLittle, true), 70.6, 0.1);
  EXPECT_NEAR(short_rate(kAll, true), 81.6, 0.1);
  EXPECT_NEAR(short_rate(kLittle, false), 14.4, 0.1);
  EXPECT_NEAR(short_rate(kAll, false), 14.5, 0.1);
  for (const auto& [crew, published] : {std::pair{kAll, 5.39}, {kBig, 11.18}}) {
    SimulatedPhone phone;
    std::vector<double> rates;
    while (phone.now() < 14 * 60) rates.push_back(32 / phone.work(crew, 32, false));
    EXPECT_NEAR(median(rates), published, 0.1 * published);
  }
}

TEST(UsualSchedule, IsWideForPrefillAndNarrowForDecode) {
  EXPECT_EQ(Schedule::usual_for(two_and_six()), (Schedule{kAll, kBig, kBig}));
  const Topology three = {
      {{1024, parse_cpu_list("7"), 1}, {828, parse_cpu_list("4-6"), 3}, {325, parse_cpu_list("0-3"), 4}}};
  EXPECT_EQ(Schedule::usual_for(three),
            (Schedule{kAll, {4, parse_cpu_list("4-7")}, {2, parse_cpu_list("4-7")}}));
  Topology server = {{{1024, parse_cpu_list("0-11"), 6}}};
  EXPECT_EQ(Schedule::usual_for(server), (Schedule{{12}, {6}, {3}}));
  server.quota = 2;
  EXPECT_EQ(Schedule::usual_for(server), (Schedule{{2}, {2}, {2}}));
}

TEST(Tuner, FindsWidePrefillAndNarrowDecodeFromTheOppositeStart) {
  SimulatedPhone phone;
  const Tuning tuning = tuned(phone, {kBig, kAll, kAll, 64}, 2 * 3600);
  EXPECT_EQ(tuning.verdict(), Verdict::kTuned);
  EXPECT_EQ(tuning.schedule.prefill, kAll);
  EXPECT_EQ(tuning.schedule.decode, kBig);
}

TEST(Tuner, IsNotTemptedByThreadsThatWinOnlyWhileCool) {
  for (const double seconds : {240, 2 * 3600}) {
    SimulatedPhone phone;
    const Tuning tuning = tuned(phone, {kAll, kBig, kBig, 64}, seconds);
    EXPECT_EQ(tuning.verdict(), Verdict::kDefaultIsBest) << seconds;
    EXPECT_EQ(tuning.schedule.decode, kBig);
    EXPECT_LE(phone.now(), seconds);
  }
}

TEST(Tuner, ComparesBatchesThatTakeSeconds) {
  SimulatedPhone phone;
  phone.heats = false;
  phone.fault = [](const Contest::Candidate& candidate, size_t prompt, Rig::Measurement& found) {
    if (prompt == 256 && candidate.batch == 128) found.seconds *= 0.9;
  };
  EXPECT_EQ(tuned(phone, {kAll, kBig, kBig, 256}, 900).schedule.batch, 128);
}

TEST(Tuner, NeedsTimeForASlowMeterAndSomethingToCompare) {
  SimulatedPhone phone;
  const Topology topology = two_and_six();
  const TuningPlan plan = {topology, {kAll, kBig, kBig, 64}, {Goal::kBurst, Goal::kEnergy}, 40, 10};
  EXPECT_TRUE(fails_with(tune(phone, plan), ErrorCode::kInvalidArgument, "takes a budget of"));
  EXPECT_EQ(Tuning().verdict(), Verdict::kInconclusive);
}

TEST(Tuner, AimsAtItsGoal) {
  SimulatedPhone phone, other;
  EXPECT_GE(tuned(phone, {kAll, kBig, kBig, 64}, 900, {Goal::kBurst}).schedule.decode.threads, 6);
  EXPECT_EQ(tuned(other, {kAll, kBig, kBig, 64}, 900, {Goal::kBurst, Goal::kEnergy}).schedule.prefill, kBig);
}

TEST(Tuner, SeldomPromotesNoise) {
  for (const double noise : {0.02, 0.05, 0.09}) {
    int promotions = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
      SimulatedPhone phone(seed);
      phone.noise = noise, phone.all_crews_are_alike = true, phone.heats = false;
      promotions += tuned(phone, {kAll, kBig, kBig, 128}, 500, {Goal::kBurst}).verdict() == Verdict::kTuned;
    }
    EXPECT_LE(promotions, 10) << noise;
    RecordProperty(concat("promotions at ", noise), promotions);
  }
}

// Prefill on all the cores is half as fast again as this default.
class Gatekeeping : public ::testing::Test {
 protected:
  Gatekeeping() { phone.heats = false; }

  Contest prefill_contest(double seconds = 600) {
    const Tuning tuning = tuned(phone, {kBig, kBig, kBig, 32}, seconds);
    EXPECT_EQ(tuning.schedule.prefill, tuning.contests[0].verdict() == Verdict::kTuned ? kAll : kBig);
    return tuning.contests[0];
  }

  static void expect_blocked_by(const Contest& contest, GateName name, Gate outcome = Gate::kFail) {
    EXPECT_EQ(contest.candidates[contest.challenger()].crew, kAll);
    EXPECT_NE(contest.verdict(), Verdict::kTuned);
    Gates expected = {};
    expected[name] = outcome;
    EXPECT_EQ(contest.gates(), expected);
  }

  SimulatedPhone phone;
  int trials = 0;
};

TEST_F(Gatekeeping, LetsACleanWinnerThroughEvenWithNoSensor) {
  phone.has_sensor = false;
  const Contest contest = prefill_contest();
  EXPECT_EQ(contest.verdict(), Verdict::kTuned);
  EXPECT_EQ(contest.gates(), Gates{});
  EXPECT_EQ(contest.screening[0].front().candidate, contest.screening[1].back().candidate);
}

TEST_F(Gatekeeping, NeedsEveryTrial) {
  phone.fault = [&](auto&, size_t, auto&) {
    if (++trials == 32) must(phone.rest(600));
  };
  expect_blocked_by(prefill_contest(), kAllMeasured);
}

TEST_F(Gatekeeping, NeedsTheDefault) {
  Contest contest = prefill_contest();
  for (Contest::Round& round : contest.confirmation)
    std::erase_if(round, [](auto& one) { return one.candidate == 0; });
  EXPECT_EQ(contest.gates()[kDefaultMeasured], Gate::kFail);
  EXPECT_EQ(contest.verdict(), Verdict::kInconclusive);
}

TEST_F(Gatekeeping, NeedsAStableTemperature) {
  Contest contest = prefill_contest();
  for (Contest::Round& round : contest.confirmation) round[0].celsius = round[1].celsius = 30 + ++trials;
  expect_blocked_by(contest, kStableHeat);
  contest.confirmation[3][0].celsius.reset();
  expect_blocked_by(contest, kStableHeat, Gate::kUnknown);
}

TEST_F(Gatekeeping, WithNoSensorNeedsASteadyRate) {
  phone.has_sensor = false;
  phone.fault = [&](auto&, size_t, Rig::Measurement& found) { found.seconds *= std::pow(1.012, ++trials); };
  expect_blocked_by(prefill_contest(), kStableHeat);
}

TEST_F(Gatekeeping, NeedsNoOrderEffect) {
  phone.fault = [&](auto&, size_t, Rig::Measurement& found) { found.seconds *= ++trials % 2 ? 1.1 : 1; };
  expect_blocked_by(prefill_contest(), kNoOrderEffect);
}

TEST_F(Gatekeeping, NeedsASteadyWinner) {
  phone.fault = [&](const Contest::Candidate& candidate, size_t, Rig::Measurement& found) {
    if (candidate.crew == kAll) found.seconds *= ++trials % 4 < 2 ? 0.9 : 0.7;
  };
  expect_blocked_by(prefill_contest(), kLowVariation);
}

TEST_F(Gatekeeping, NeedsThreePercent) {
  phone.all_crews_are_alike = true, phone.noise = 0.001;
  double gain = 1.02;
  phone.fault = [&](const Contest::Candidate& candidate, size_t, Rig::Measurement& found) {
    if (candidate.crew == kAll) found.seconds /= gain;
  };
  const Contest contest = prefill_contest();
  expect_blocked_by(contest, kBetter);
  EXPECT_EQ(contest.verdict(), Verdict::kDefaultIsBest);
  gain = 1.04;
  EXPECT_EQ(prefill_contest().verdict(), Verdict::kTuned);
}

TEST_F(Gatekeeping, NeedsTheSameOutput) {
  phone.fault = [](const Contest::Candidate& candidate, size_t, Rig::Measurement& found) {
    found.hash += candidate.crew == kLittle;
  };
  const Contest contest = prefill_contest();
  EXPECT_EQ(contest.gates(), Gates{});
  EXPECT_EQ(contest.verdict(), Verdict::kInconclusive);
}

}  // namespace
}  // namespace linnet::testing
