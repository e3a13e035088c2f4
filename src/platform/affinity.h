#pragma once

#include <bitset>
#include <string>
#include <string_view>

namespace linnet {

using CpuSet = std::bitset<1024>;

// As Linux writes them: "0-3,6". Reading allocates nothing, and stops at what is no such list.
CpuSet parse_cpu_list(std::string_view text);
std::string format_cpu_list(const CpuSet& cpus);

// Those that the calling thread may run on.
CpuSet allowed_cpus();

// Keeps one thread, which must be the one that uses it, to some CPUs for a while. It is only a hint: the
// system may refuse, and Apple's has no such thing.
class Affinity {
 public:
  Affinity() = default;
  Affinity(const Affinity&) = delete;
  ~Affinity() { keep_to({}); }

  // With none, the thread is as it was.
  void keep_to(const CpuSet& cpus);

 private:
  CpuSet current_, own_;
};

// How many threads share a job, and where they run.
struct Crew {
  size_t threads = 1;  // The caller's included.
  CpuSet cpus;         // None means any.

  bool operator==(const Crew&) const = default;
};

}  // namespace linnet
