#include "kernels/tiers.h"

#include "platform/cpu.h"

namespace linnet {

std::vector<Kernels> available_kernels() {
  std::vector<Kernels> tiers = {scalar_kernels()};
  [[maybe_unused]] const CpuFeatures cpu = detect_cpu_features();
#if defined(__x86_64__)
  if (cpu.avx2) tiers.push_back(avx2_kernels());
  if (cpu.avx512) tiers.push_back(avx512bw_kernels());
  if (cpu.avx512_vnni) tiers.push_back(avx512_kernels());
#elif defined(__aarch64__)
  tiers.push_back(neon_kernels());
  if (cpu.dotprod) tiers.push_back(dotprod_kernels());
  if (cpu.i8mm) tiers.push_back(i8mm_kernels());
#endif
  return tiers;
}

}  // namespace linnet
