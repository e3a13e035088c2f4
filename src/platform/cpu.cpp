#include "platform/cpu.h"

#include <set>

#include "platform/system_files.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace linnet {

CpuFeatures detect_cpu_features() {
  CpuFeatures features;
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  features.avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  features.avx512 = features.avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  features.avx512_vnni = features.avx512 && __builtin_cpu_supports("avx512vnni");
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

std::string cpu_name(const Path& root) {
#if defined(__aarch64__) && defined(__APPLE__)
  std::array<char, 256> machine{};
  size_t size = machine.size() - 1;
  if (sysctlbyname("hw.product", machine.data(), &size, nullptr, 0) == 0) return machine.data();
#endif
  const std::string info = read_or_empty(root / "proc/cpuinfo");
  std::set<std::string> parts;  // Not counted, since cores come and go.
  std::string_view maker;
  for (std::string_view rest = info; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with("CPU implementer")) maker = named_text(line, "CPU implementer");
    if (line.starts_with("CPU part")) parts.insert(concat(maker, ':', named_text(line, "CPU part")));
  }
  std::string name(parts.empty() ? named_text(info, "model name") : "Arm");
  for (const std::string& part : parts) name += ' ' + part;
  return name.empty() ? "unknown CPU" : name;
}

}  // namespace linnet
