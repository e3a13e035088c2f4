#include "platform/cpu_time.h"

#include <ctime>

#include "platform/system_files.h"

namespace linnet {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void CpuCensus::look() {
  for (const Path& thread : entries_named(root_ / "proc/self/task", "")) {
    const std::string line = read_word(thread / "stat");
    // As proc(5) numbers them. The second is a name in brackets, which may hold anything.
    const auto field = [&](size_t number) {
      size_t at = line.rfind(')');
      for (size_t skipped = 2; skipped < number && at != line.npos; ++skipped) at = line.find(' ', at + 1);
      return at == line.npos ? 0 : leading_count(std::string_view(line).substr(at + 1));
    };
    const uint64_t ticks = field(14) + field(15);
    uint64_t& last = ticks_of_threads_.try_emplace(thread, ticks).first->second;
    if (ticks > last) ticks_of_cpus_[field(39)] += ticks - last;
    last = ticks;
  }
}

std::map<size_t, double> CpuCensus::shares() const {
  double total = 0;
  for (const auto& [cpu, ticks] : ticks_of_cpus_) total += static_cast<double>(ticks);
  std::map<size_t, double> shares;
  for (const auto& [cpu, ticks] : ticks_of_cpus_) shares[cpu] = static_cast<double>(ticks) / total;
  return shares;
}

}  // namespace linnet
