#include "pacing/schedule.h"

#include <algorithm>

namespace linnet {
namespace {

constexpr size_t kMostPrefillThreads = 16, kMostDecodeThreads = 8;
// No phone has more CPUs. A phone's allowed set grows and shrinks, and a server's seldom does.
constexpr size_t kMostCpusOfAPhone = 12;

Cluster joined(std::span<const Cluster> clusters) {
  Cluster all = {};
  for (const Cluster& one : clusters) all = {0, all.cpus | one.cpus, all.cores + one.cores};
  return all;
}

Crew crew_on(const Topology& topology, const CpuSet& cpus, size_t threads) {
  return {std::clamp<size_t>(std::min({threads, cpus.count(), topology.quota}), 1, kMostPrefillThreads),
          cpus == topology.cpus() ? CpuSet() : cpus};
}

}  // namespace

Schedule Schedule::usual_for(const Topology& topology) {
  const std::span<const Cluster> clusters = topology.clusters;
  Cluster fast = joined(clusters.first(std::max<size_t>(1, clusters.size() - 1)));
  // One thread cannot keep memory busy, even if a second must share its core or take a slow one.
  if (fast.cpus.count() < 2) fast = {0, topology.cpus(), std::min<size_t>(topology.cpus().count(), 4)};
  const Crew decode = crew_on(topology, fast.cpus, std::clamp<size_t>(fast.cores, 2, kMostDecodeThreads));
  const Crew lean = {std::min(decode.threads, std::max<size_t>(2, (decode.threads + 1) / 2)), decode.cpus};
  return {crew_on(topology, topology.cpus(), SIZE_MAX), decode, lean};
}

std::vector<Crew> Schedule::crews_for(const Topology& topology) {
  std::vector<Crew> crews;
  const auto add = [&](const CpuSet& cpus, size_t threads) {
    const Crew crew = crew_on(topology, cpus, threads);
    if (std::ranges::count(crews, crew) == 0) crews.push_back(crew);
  };
  const std::span<const Cluster> clusters = topology.clusters;
  for (size_t count = clusters.size(); count > 0; --count) {
    const Cluster fastest = joined(clusters.first(count));
    add(fastest.cpus, SIZE_MAX);
    add(fastest.cpus, fastest.cores);
  }
  if (topology.is_uneven()) add(joined(clusters.subspan(1)).cpus, SIZE_MAX);
  const Crew decode = usual_for(topology).decode;
  for (const size_t threads :
       {decode.threads, decode.threads * 3 / 4, decode.threads / 2, decode.threads / 4})
    add(decode.cpus.any() ? decode.cpus : topology.cpus(), threads);
  return crews;
}

size_t Schedule::most_threads(const Topology& topology) {
  const size_t cpus = topology.present <= kMostCpusOfAPhone ? topology.present : topology.cpus().count();
  return std::min({cpus, topology.quota, kMostPrefillThreads});
}

std::string describe(const Crew& crew) {
  return concat(crew.threads, crew.threads == 1 ? " thread" : " threads",
                crew.cpus.any() ? " on CPUs " + format_cpu_list(crew.cpus) : "");
}

}  // namespace linnet
