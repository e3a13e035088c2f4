#pragma once

#include <vector>

#include "platform/affinity.h"
#include "platform/file.h"

namespace linnet {

// CPUs that are about as fast as each other.
struct Cluster {
  uint32_t capacity;  // 1024 for the machine's fastest.
  CpuSet cpus;
  size_t cores;  // Fewer than the CPUs, with SMT.
};

// The CPUs that a thread may use. `root` stands for "/".
struct Topology {
  static Topology read(const Path& root, const CpuSet& allowed);
  // From Apple's counts of CPUs for each performance level, fastest first.
  static Topology of_levels(std::span<const size_t> counts);

  std::vector<Cluster> clusters;  // Fastest first. There is at least one.
  size_t quota = SIZE_MAX;        // The CPUs' worth of time that its control groups allow, rounded down.
  size_t present = 0;             // With those that are offline or not allowed.

  CpuSet cpus() const;
  // How many threads it can keep busy.
  size_t usable() const { return std::min(cpus().count(), quota); }
  bool is_uneven() const { return clusters.size() > 1; }
  // "2 cores of capacity 1024 (CPUs 6-7), 6 of 380 (0-5)".
  std::string describe() const;
};

// For this process.
size_t usable_cpus();

}  // namespace linnet
