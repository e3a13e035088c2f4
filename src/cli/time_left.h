#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace linnet::cli {

// Estimates from the recent rate alone, because resumed work leaps over what was done before.
class TimeLeft {
 public:
  // `seconds` count from the start of the work. Neither they nor `done` may fall.
  void record(double seconds, uint64_t done);
  // Absent until there is a rate to go by.
  std::optional<double> seconds_until(uint64_t total) const;

 private:
  struct Mark {
    double seconds;
    uint64_t done;
  };

  std::deque<Mark> marks_;  // When `done` rose. The first is the last one before the recent stretch.
  double now_ = 0;
};

}  // namespace linnet::cli
