#include "platform/cpu.h"

#include <sched.h>

#include <algorithm>
#include <limits>
#include <thread>

#include "platform/system_files.h"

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
  for (const Path& folder : cgroup_folders(root, "cpu")) allowed = std::min(allowed, quota_of_group(folder));
  return std::max<size_t>(1, allowed);
}

}  // namespace linnet
