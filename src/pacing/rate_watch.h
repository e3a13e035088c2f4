#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace linnet {

// Notices throttling that no sensor reports, by passes that take longer than the same kind did before.
class RateWatch {
 public:
  // Passes of one `kind` do the same work with the same threads.
  void observe(double now, uint64_t kind, double seconds);
  bool is_falling(double now) const;

 private:
  struct Kind {
    uint64_t id = 0;
    size_t passes = 0;
    double seconds = 0;  // What one would take with no slowdown.
  };

  std::array<Kind, 64> kinds_;
  double slowdown_ = 1, least_slowdown_ = 1, worked_ = 0, observed_at_ = 0;
  bool is_falling_ = false;
};

}  // namespace linnet
