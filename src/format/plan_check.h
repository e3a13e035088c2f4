#pragma once

#include "format/plan.h"

namespace linnet {

inline constexpr size_t kMaxOps = 4096;
inline constexpr size_t kMaxBuffers = 8192;
inline constexpr size_t kMaxProjections = 8;
inline constexpr size_t kMaxQueryHeads = 512;  // Attention's scratch memory grows with this.
inline constexpr size_t kMaxVocabulary = size_t{1} << 21;
inline constexpr size_t kMaxArenaFloatsPerToken = size_t{1} << 20;

// Proves that replaying the plan stays within its buffers and within the first `file_bytes` of its file,
// and reads nothing before it is written. A signature does not replace this.
Status check_plan(const Plan& plan, uint64_t file_bytes);

}  // namespace linnet
