#pragma once

#include <vector>

#include "support/files.h"

namespace linnet::testing {

// The files that Linux would show under /sys and /proc for some device.
class SystemTree : public TemporaryFolder {
 public:
  struct Cpus {
    size_t count, capacity, kilohertz;  // A capacity of 0 is absent, as on x86.
  };

  // In the order of their numbers. All are online and allowed.
  void lay_out(const std::vector<Cpus>& groups) const;
  void allow(std::string_view cpus) const;
  // A sensor on the CPU, which throttles from 80 degrees and shuts down at 100.
  void add_zone() const;
  // A reader never sees it half written.
  void set_celsius(double celsius) const;
};

// 6 Cortex-A55 and 2 Cortex-A78, as in MediaTek's Dimensity 7025.
inline const std::vector<SystemTree::Cpus> kTwoAndSix = {{6, 380, 2'000'000}, {2, 1024, 2'500'000}};
// 4 Cortex-A55, 3 Cortex-A78 and a Cortex-X1, as in Qualcomm's Snapdragon 888.
inline const std::vector<SystemTree::Cpus> kOneThreeAndFour = {
    {4, 325, 1'804'800}, {3, 828, 2'419'200}, {1, 1024, 2'841'600}};

}  // namespace linnet::testing
