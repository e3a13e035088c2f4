#include "platform/cpu.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace linnet {
namespace {

constexpr size_t kNoQuota = std::numeric_limits<size_t>::max();

std::string read_or_empty(const Path& path) {
  auto contents = read_file(path, size_t{1} << 16);
  return contents.ok() ? *std::move(contents) : std::string();
}

// 0 for "max", "-1" and anything else that is no count.
size_t leading_count(std::string_view text) {
  size_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

size_t quota_of_group(const Path& folder) {
  // Version 2 has "QUOTA PERIOD" in one file; version 1 has a file for each.
  std::string pair = read_or_empty(folder / "cpu.max");
  if (pair.empty()) {
    pair = read_or_empty(folder / "cpu.cfs_quota_us") + ' ' + read_or_empty(folder / "cpu.cfs_period_us");
  }
  const size_t quota = leading_count(pair);
  const size_t period = leading_count(std::string_view(pair).substr(pair.find(' ') + 1));
  return quota && period ? quota / period : kNoQuota;
}

// The tightest quota of this process's groups and their ancestors.
size_t cgroup_quota(const Path& root) {
  const Path version2 = root / "sys/fs/cgroup";
  const Path version1 = version2 / "cpu";
  size_t quota = std::min(quota_of_group(version2), quota_of_group(version1));
  const std::string groups = read_or_empty(root / "proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));  // ID:CONTROLLERS:/PATH
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const size_t path = line.find(":/");
    const bool unified = line.starts_with("0::");
    const bool limits_cpu = line.find(":cpu,") < path || line.substr(0, path).ends_with("cpu");
    if (path == std::string_view::npos || !(unified || limits_cpu)) continue;
    for (Path group = line.substr(path + 2); group.has_relative_path(); group = group.parent_path()) {
      quota = std::min(quota, quota_of_group((unified ? version2 : version1) / group));
    }
  }
  return quota;
}

}  // namespace

CpuFeatures detect_cpu_features() {
  CpuFeatures features;
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  features.avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  features.avx512_vnni = features.avx2 && __builtin_cpu_supports("avx512f") &&
                         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  features.dotprod = has("hw.optional.arm.FEAT_DotProd");
  features.i8mm = features.dotprod && has("hw.optional.arm.FEAT_I8MM");
#elif defined(__aarch64__) && defined(__linux__)
  // HWCAP_ASIMDDP and HWCAP2_I8MM, which older C libraries do not name. The kernel reports only what every
  // core has.
  constexpr uint64_t kDotProduct = 1 << 20, kInt8Matrix = 1 << 13;
  features.dotprod = (getauxval(AT_HWCAP) & kDotProduct) != 0;
  features.i8mm = features.dotprod && (getauxval(AT_HWCAP2) & kInt8Matrix) != 0;
#endif
  return features;
}

size_t usable_cpus(const Path& root) {
  size_t allowed = std::thread::hardware_concurrency();
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) allowed = CPU_COUNT(&set);
#endif
  return std::max<size_t>(1, std::min(allowed, cgroup_quota(root)));
}

uint64_t peak_resident_bytes() {
  // getrusage's figure survives exec, so it can be the launching program's.
  const std::string status = read_or_empty("/proc/self/status");
  if (const size_t line = status.find("VmHWM:"); line != std::string::npos) {
    return leading_count(std::string_view(status).substr(status.find_first_of("0123456789", line))) * 1024;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * uint64_t{1024};
#endif
}

}  // namespace linnet
