#pragma once

#include <array>
#include <string>

namespace linnet {

enum class Processor { kCpu, kVulkan, kNpu };
inline constexpr std::array kProcessorNames = {"cpu", "vulkan", "npu"};
// In the order in which work falls back.
inline constexpr std::array kAccelerators = {Processor::kNpu, Processor::kVulkan};

inline const char* name_of(Processor processor) {
  return kProcessorNames[static_cast<size_t>(processor)];
}

// A pass with no more tokens than one sweep of the weights takes is decode, even if they end a prompt.
enum Phase : size_t { kPrefillPhase, kDecodePhase };
inline constexpr std::array kPhases = {kPrefillPhase, kDecodePhase};
inline constexpr std::array kPhaseNames = {"prefill", "decode"};

// Who runs a model's first layers. The CPU runs the rest.
struct Share {
  Processor processor = Processor::kCpu;
  size_t layers = 0;
  std::string driver;  // In a profile, the one that passed.

  bool is_accelerated() const { return processor != Processor::kCpu; }
  bool operator==(const Share&) const = default;
};

using Placement = std::array<Share, kPhases.size()>;

}  // namespace linnet
