#pragma once

// What a session asks of the accelerators, before anything is loaded.

#include "engine/offload/accelerators.h"

namespace linnet {

struct SessionOptions;

// The values are those of the C API.
enum class BackendMode { kAuto, kCpu, kVulkan, kHybrid, kNpu };
enum class PhaseChoice { kBoth, kPrefill, kDecode };

struct BackendOptions {
  BackendMode mode = BackendMode::kAuto;
  size_t layers = 0;  // 0: half of them for kHybrid, and otherwise all.
  PhaseChoice phases = PhaseChoice::kBoth;
};

// A placement whose accelerators are open.
struct OffloadRequest {
  // For an explicit mode. With kAuto and kCpu it is empty.
  static Result<OffloadRequest> of(Engine& engine, const Plan& plan, const SessionOptions& options);
  // For a profile's. It fails if a driver is not the one that passed.
  static Result<OffloadRequest> of(Engine& engine, const Plan& plan, const SessionOptions& options,
                                   const Placement& placement);

  // One phase's runs of operations that its accelerator has no objection to, none of them longer than a
  // layer.
  std::vector<Segment> pieces(
      const Plan& plan, const Paging& paging, Phase phase,
      const std::function<void(size_t op, const char* objection)>& on_objection = {}) const;
  // The most memory that it takes, besides the weights of the operations that `is_loaded`.
  uint64_t bytes(const Plan& plan, const Paging& paging, size_t batch,
                 const std::function<bool(Processor, size_t op)>& is_loaded) const;

  // A profile vouches for its placement as a whole, and for no other.
  bool is_from_profile() const {
    return std::ranges::any_of(placement, [](const Share& share) { return !share.driver.empty(); });
  }

  Placement placement;
  std::array<std::shared_ptr<Accelerator>, kPhases.size()> accelerators;
};

}  // namespace linnet
