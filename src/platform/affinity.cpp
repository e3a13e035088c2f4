#include "platform/affinity.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "platform/system_files.h"

namespace linnet {
namespace {

void set_affinity([[maybe_unused]] const CpuSet& cpus) {
#ifdef __linux__
  cpu_set_t set;
  CPU_ZERO(&set);
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu]) CPU_SET(cpu, &set);
  }
  sched_setaffinity(0, sizeof set, &set);
#endif
}

}  // namespace

CpuSet parse_cpu_list(std::string_view text) {
  CpuSet cpus;
  while (!text.empty() && text[0] >= '0' && text[0] <= '9') {
    const std::string_view range = text.substr(0, text.find(','));
    const uint64_t last =
        std::min<uint64_t>(leading_count(range.substr(range.find('-') + 1)), cpus.size() - 1);
    for (uint64_t cpu = leading_count(range); cpu <= last; ++cpu) cpus.set(cpu);
    text.remove_prefix(std::min(range.size() + 1, text.size()));
  }
  return cpus;
}

std::string format_cpu_list(const CpuSet& cpus) {
  std::string text;
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (!cpus[cpu]) continue;
    const size_t first = cpu;
    while (cpu + 1 < cpus.size() && cpus[cpu + 1]) ++cpu;
    text += concat(text.empty() ? "" : ",", first, cpu > first ? concat('-', cpu) : "");
  }
  return text;
}

CpuSet allowed_cpus() {
  CpuSet cpus;
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) {
    for (size_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CPU_ISSET(cpu, &set);
    return cpus;
  }
#endif
  return ~cpus >> (cpus.size() - std::clamp<size_t>(std::thread::hardware_concurrency(), 1, cpus.size()));
}

void Affinity::keep_to(const CpuSet& cpus) {
  if (cpus == current_) return;
  if (current_.none()) {
    // If only its cpuset limits the thread, then putting today's limit back would keep it from a wider one.
    own_ = allowed_cpus();
    set_affinity(~CpuSet());
    if (allowed_cpus() == own_) own_.set();
  }
  if (cpus.any()) set_affinity(own_);  // In case the system refuses the next.
  set_affinity(cpus.any() ? cpus & own_ : own_);
  current_ = cpus;
}

}  // namespace linnet
