#include "cli/time_left.h"

#include <gtest/gtest.h>

namespace linnet::cli {
namespace {

TEST(TimeLeft, ForgetsTheLeapOfAResume) {
  TimeLeft left;
  left.record(0, 0);
  left.record(0.5, 600);
  EXPECT_FALSE(left.seconds_until(1000));
  for (uint64_t second = 1; second <= 10; ++second) left.record(second + 0.5, 600 + 2 * second);
  EXPECT_NEAR(left.seconds_until(1000).value_or(0), 380 / 2.0, 1);
}

TEST(TimeLeft, FollowsAChangeOfRate) {
  TimeLeft left;
  for (uint64_t second = 0; second <= 1000; ++second) left.record(second, 10 * second);
  for (uint64_t second = 1; second <= 100; ++second) left.record(1000 + second, 10'000 + second);
  EXPECT_NEAR(left.seconds_until(10'400).value_or(0), 300, 1);
}

}  // namespace
}  // namespace linnet::cli
