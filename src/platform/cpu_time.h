#pragma once

#include <map>

#include "platform/file.h"

namespace linnet {

// Of all this process's threads.
double cpu_seconds();

// Finds where this process's threads run, by putting each one's time since the last look down to the CPU that
// it is on. `root` stands for "/".
class CpuCensus {
 public:
  explicit CpuCensus(Path root = "/") : root_(std::move(root)) {}

  void look();
  // By CPU. They add up to 1, or there are none.
  std::map<size_t, double> shares() const;

 private:
  Path root_;
  std::map<Path, uint64_t> ticks_of_threads_;
  std::map<size_t, uint64_t> ticks_of_cpus_;
};

}  // namespace linnet
