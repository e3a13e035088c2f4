#include "support/system_tree.h"

#include "base/strings.h"

namespace linnet::testing {

void SystemTree::lay_out(const std::vector<Cpus>& groups) const {
  size_t cpu = 0;
  for (const auto& [count, capacity, kilohertz] : groups) {
    for (const size_t end = cpu + count; cpu < end; ++cpu) {
      const std::string folder = concat("sys/devices/system/cpu/cpu", cpu, '/');
      if (capacity > 0) write(folder + "cpu_capacity", concat(capacity, '\n'));
      write(folder + "cpufreq/cpuinfo_max_freq", concat(kilohertz, '\n'));
      write(folder + "topology/thread_siblings_list", concat(cpu, '\n'));
    }
  }
  const std::string all = concat("0-", cpu - 1, '\n');
  write("sys/devices/system/cpu/present", all);
  write("sys/devices/system/cpu/online", all);
  allow(all);
}

void SystemTree::allow(std::string_view cpus) const {
  write("proc/self/status", concat("Name:\tapp\nCpus_allowed:\tff\nCpus_allowed_list:\t", cpus, '\n'));
}

void SystemTree::add_zone() const {
  for (const auto& [name, contents] : {std::pair{"type", "cpu-thermal"},
                                       {"trip_point_0_type", "passive"},
                                       {"trip_point_0_temp", "80000"},
                                       {"trip_point_1_type", "critical"},
                                       {"trip_point_1_temp", "100000"}})
    write(concat("sys/class/thermal/thermal_zone0/", name), concat(contents, '\n'));
  set_celsius(40);
}

void SystemTree::set_celsius(double celsius) const {
  std::filesystem::rename(write("next", concat(static_cast<int>(1000 * celsius), '\n')),
                          path() / "sys/class/thermal/thermal_zone0/temp");
}

}  // namespace linnet::testing
