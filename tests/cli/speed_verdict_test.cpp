#include "cli/speed_verdict.h"

#include <gtest/gtest.h>

#include <vector>

namespace linnet::cli {
namespace {

// Expected values are from scipy.stats.t.interval, on the logarithms.
TEST(SpeedRatio, HasStudentsInterval) {
  const auto expect = [](const std::vector<double>& ratios, double mean, double low, double high) {
    const SpeedRatio found = summarise_ratios(ratios);
    EXPECT_NEAR(found.mean, mean, 1e-4);
    EXPECT_NEAR(found.interval.value_or(SpeedRatio::Interval()).low, low, 2e-4);
    EXPECT_NEAR(found.interval.value_or(SpeedRatio::Interval()).high, high, 2e-4);
  };
  expect({1.1, 1.3, 0.9}, 1.0877, 0.6885, 1.7185);
  expect({1.1, 1.3, 0.9, 1.5, 1.2, 1.0, 2.0, 1.4, 0.8, 1.25}, 1.2056, 0.9977, 1.4569);
  EXPECT_FALSE(summarise_ratios(std::vector{1.5}).interval);
}

TEST(SpeedVerdict, PassesOnlyWhatIsSurelyFasterAndTheSame) {
  const auto verdict = [](double low, double high, bool same = true, uint64_t paged = 0) {
    return std::string_view(judge_speed({(low + high) / 2, {{low, high}}}, same, paged).name);
  };
  EXPECT_EQ(verdict(1.03, 1.2), "pass");
  EXPECT_EQ(verdict(1.02, 1.2), "inconclusive");
  EXPECT_EQ(verdict(1.0, 1.029), "fail");
  EXPECT_EQ(verdict(2, 3, false), "fail");
  EXPECT_EQ(verdict(2, 3, true, 100 << 20), "inconclusive");
  EXPECT_STREQ(judge_speed({3}, true, 0).name, "inconclusive");
}

}  // namespace
}  // namespace linnet::cli
