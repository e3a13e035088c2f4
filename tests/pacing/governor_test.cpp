#include "pacing/governor.h"

#include <gtest/gtest.h>

#include "base/statistics.h"
#include "pacing/rate_watch.h"
#include "simulated_phone.h"

namespace linnet::testing {
namespace {

TEST(Ladder, HasItsSteps) {
  Governor governor;
  const auto step_at = [&](double headroom) {
    const HeatStep step = governor.update(0, {.headroom = headroom}).step;
    return std::tuple<bool, bool, int, int, int>(step.sheds, step.suspends, step.pause_ms, step.batch,
                                                 step.max_tokens);
  };
  EXPECT_EQ(step_at(0.84), std::tuple(false, false, 0, 0, 0));
  EXPECT_EQ(step_at(0.85), std::tuple(true, false, 15, 0, 0));
  EXPECT_EQ(step_at(0.95), std::tuple(true, false, 50, 32, 128));
  EXPECT_TRUE(std::get<1>(step_at(1)));
  governor.configure({GovernorSettings::kOff});
  EXPECT_EQ(step_at(1), std::tuple(false, false, 0, 0, 0));
}

TEST(Ladder, IsClimbedOneStepAtATimeAndOnlyWhenClearlyCooler) {
  Governor governor;
  const auto heat_at = [&](double now, double headroom) {
    return governor.update(now, {.headroom = headroom}).heat;
  };
  EXPECT_EQ(heat_at(0, 1.01), Heat::kCritical);
  EXPECT_EQ(heat_at(60, 0.98), Heat::kCritical);
  EXPECT_EQ(heat_at(69, 0.5), Heat::kCritical);
  EXPECT_EQ(heat_at(70, 0.5), Heat::kSerious);
  EXPECT_EQ(heat_at(80, 0.5), Heat::kFair);
  EXPECT_EQ(heat_at(89, 0.84), Heat::kFair);
  EXPECT_EQ(heat_at(98, 0.5), Heat::kFair);
  EXPECT_EQ(heat_at(99, 0.5), Heat::kNominal);
}

struct QuarterOfAnHour {
  QuarterOfAnHour(GovernorSettings::Mode mode, const Crew& crew) {
    SimulatedPhone phone;
    Governor governor;
    governor.configure({mode});
    Metronome metronome;
    std::mt19937 random(3);
    HeatReading reading;
    double read_at = -10, window_start = 0;
    for (size_t tokens = 1; phone.now() < 15 * 60; ++tokens) {
      if (phone.now() - read_at >= 10) {  // As often as Android tells, and no more exactly.
        read_at = phone.now();
        reading.headroom = phone.headroom() + std::uniform_real_distribution(-0.002, 0.002)(random);
      }
      const Restraint restraint = governor.update(phone.now(), reading);
      hottest = std::max(hottest, restraint.heat);
      const double hiccup = std::uniform_real_distribution(0.0, 0.007)(random);
      const double busy = phone.work(crew, 1, false) + hiccup;
      EXPECT_TRUE(phone.rest(hiccup + metronome.pause(busy, restraint.duty)).ok());
      if (tokens % 64 > 0) continue;
      if (window_start > 5 * 60) settled_rates.push_back(64 / (phone.now() - window_start));
      window_start = phone.now();
    }
    headroom = phone.headroom();
  }

  Heat hottest = Heat::kNominal;
  std::vector<double> settled_rates;
  double headroom;
};

TEST(SmoothMode, HoldsAnEvenRateJustShortOfThrottling) {
  EXPECT_EQ(QuarterOfAnHour(GovernorSettings::kOff, {8}).hottest, Heat::kCritical);
  for (const size_t threads : {3, 4, 8}) {
    const QuarterOfAnHour run(GovernorSettings::kSmooth, {threads});
    EXPECT_LT(run.hottest, Heat::kSerious) << threads;
    EXPECT_LT(variation(run.settled_rates), 0.02) << threads;
    EXPECT_NEAR(run.headroom, 0.83, 0.01) << threads;
    RecordProperty(concat("variation on ", threads),
                   concat(variation(run.settled_rates), " at ", mean(run.settled_rates)));
  }
}

TEST(FallingRate, IsNoticedButALongerContextOrAHiccupIsNot) {
  RateWatch watch;
  double now = 0;
  const auto work = [&](uint64_t kind, double each, double seconds) {
    for (const double end = now + seconds; now < end; now += each) watch.observe(now, kind, each);
    return watch.is_falling(now);
  };
  EXPECT_FALSE(work(1, 0.1, 60));
  EXPECT_FALSE(work(1, 2, 2));
  EXPECT_FALSE(work(2, 0.2, 60));
  EXPECT_TRUE(work(2, 0.3, 30));
  EXPECT_FALSE(watch.is_falling(now + 61));
  EXPECT_TRUE(work(2, 0.24, 60));
  EXPECT_FALSE(work(1, 0.1, 60));
}

}  // namespace
}  // namespace linnet::testing
