#pragma once

#include <cstddef>

#include "platform/file.h"

namespace linnet {

// Each is true only if both the CPU and the system support it.
struct CpuFeatures {
  bool avx2 = false;         // With FMA and F16C.
  bool avx512 = false;       // F, BW, DQ and VL.
  bool avx512_vnni = false;  // With those.
  bool dotprod = false;      // Arm's sdot.
  bool i8mm = false;         // Arm's smmla, with sdot.
};

CpuFeatures detect_cpu_features();

// The maker's name for it, or for Arm the codes of its cores. `root` stands for "/".
std::string cpu_name(const Path& root);

}  // namespace linnet
