#include "platform/topology.h"

#include <algorithm>

#include "platform/system_files.h"

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace linnet {
namespace {

constexpr uint32_t kFullCapacity = 1024;

size_t quota_of_group(const Path& folder) {
  // Version 2 has "QUOTA PERIOD" in one file; version 1 has a file for each.
  std::string pair = read_or_empty(folder / "cpu.max");
  if (pair.empty()) {
    pair = read_or_empty(folder / "cpu.cfs_quota_us") + ' ' + read_or_empty(folder / "cpu.cfs_period_us");
  }
  const size_t quota = leading_count(pair);
  const size_t period = leading_count(std::string_view(pair).substr(pair.find(' ') + 1));
  return quota && period ? quota / period : SIZE_MAX;
}

// Of each CPU, against the fastest. The scheduler's figure is best, but some kernels give all the same.
// Frequencies differ a little among a desktop's like cores, and so must be further apart to split a cluster.
struct Capacities {
  std::vector<std::pair<uint32_t, size_t>> of_cpus;  // Fastest first.
  double alike = 0;
};

Capacities read_capacities(const Path& folder, const CpuSet& online) {
  Capacities found;
  for (const auto& [name, alike] : {std::pair{"cpu_capacity", 0.92}, {"cpufreq/cpuinfo_max_freq", 0.82}}) {
    found = {{}, alike};
    for (size_t cpu = 0; cpu < online.size(); ++cpu) {
      if (!online[cpu]) continue;
      const int64_t value = read_number(folder / concat("cpu", cpu) / name).value_or(0);
      found.of_cpus.emplace_back(std::clamp<int64_t>(value, 0, UINT32_MAX), cpu);
    }
    std::ranges::sort(found.of_cpus, std::greater());
    const uint64_t most = found.of_cpus.front().first, least = found.of_cpus.back().first;
    for (auto& [capacity, cpu] : found.of_cpus)
      capacity = least == 0 ? kFullCapacity : capacity * uint64_t{kFullCapacity} / most;
    if (least > 0 && least < most) break;
  }
  return found;
}

std::vector<size_t> performance_levels() {
  std::vector<size_t> counts;
#ifdef __APPLE__
  for (int count = 0;; counts.push_back(count)) {
    size_t size = sizeof count;
    const std::string name = concat("hw.perflevel", counts.size(), ".logicalcpu");
    if (sysctlbyname(name.c_str(), &count, &size, nullptr, 0) != 0 || count <= 0) break;
  }
#endif
  return counts;
}

}  // namespace

Topology Topology::of_levels(std::span<const size_t> counts) {
  Topology topology;
  for (const size_t count : counts) {
    const CpuSet cpus = parse_cpu_list(concat(topology.present, '-', topology.present + count - 1));
    topology.clusters.push_back({kFullCapacity >> topology.clusters.size(), cpus, count});
    topology.present += count;
  }
  return topology;
}

Topology Topology::read(const Path& root, const CpuSet& allowed) {
  if (const std::vector<size_t> levels = performance_levels(); !levels.empty()) return of_levels(levels);
  const Path folder = root / "sys/devices/system/cpu";
  CpuSet online = parse_cpu_list(read_word(folder / "online"));
  if ((online & allowed).none()) online = allowed;
  Topology topology;
  topology.present = (parse_cpu_list(read_word(folder / "present")) | online).count();
  for (const Path& group : cgroup_folders(root, "cpu"))
    topology.quota = std::max<size_t>(1, std::min(topology.quota, quota_of_group(group)));

  const Capacities capacities = read_capacities(folder, online);
  CpuSet counted;  // Those whose core has been.
  for (const auto& [capacity, cpu] : capacities.of_cpus) {
    if (!allowed[cpu]) continue;
    if (topology.clusters.empty() || capacity < capacities.alike * topology.clusters.back().capacity)
      topology.clusters.push_back({capacity});
    topology.clusters.back().cpus.set(cpu);
    if (counted[cpu]) continue;
    ++topology.clusters.back().cores;
    counted |= parse_cpu_list(read_word(folder / concat("cpu", cpu) / "topology/thread_siblings_list"));
  }
  return topology;
}

CpuSet Topology::cpus() const {
  CpuSet all;
  for (const Cluster& cluster : clusters) all |= cluster.cpus;
  return all;
}

std::string Topology::describe() const {
  std::string text;
  for (const auto& [capacity, set, cores] : clusters) {
    text += text.empty()
                ? concat(cores, cores == 1 ? " core" : " cores", " of capacity ", capacity, " (CPUs ")
                : concat(", ", cores, " of ", capacity, " (");
    text += format_cpu_list(set) + ')';
  }
  return quota < cpus().count() ? concat(text, ", with a quota of ", quota) : text;
}

size_t usable_cpus() {
  return Topology::read("/", allowed_cpus()).usable();
}

}  // namespace linnet
