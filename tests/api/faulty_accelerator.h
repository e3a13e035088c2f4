#pragma once

#include <latch>

#include "backends/accelerator.h"

namespace linnet::testing {

enum class Fault { kNone, kWrongNumbers, kWrongCache, kNan, kHang, kNoMemory, kLost };

// The CPU's kernels in the guise of an accelerator, which goes wrong when told to. Until then, with float
// weights, it gives just what the CPU does.
class FaultyAccelerator final : public Accelerator {
 public:
  static constexpr uint64_t kWeightBytes = 1 << 20, kRunnerBytes = 3 << 20;

  explicit FaultyAccelerator(bool has_attention = true) : has_attention_(has_attention) {}

  const Description& description() const override { return description_; }
  const char* objection(const Plan& plan, const Paging& paging, size_t op) const override;
  uint64_t weight_bytes(const Plan&, size_t) const override { return kWeightBytes; }
  uint64_t runner_bytes(const Plan&, const Paging&, std::span<const Task>) const override {
    return kRunnerBytes;
  }
  Result<std::unique_ptr<Weights>> load(const Program& program, const Digest& model, size_t op) override;
  Result<std::unique_ptr<Runner>> prepare(const Program& program, const Kernels& kernels,
                                          const Paging& paging, std::vector<Task> tasks) override;

  std::atomic<Fault> fault = Fault::kNone;
  std::atomic<size_t> first_faulty_op = 0;               // Only a segment that reaches it goes wrong.
  std::atomic<size_t> runs = 0, loads = 0, runners = 0;  // The last counts those that live.
  std::function<void()> on_run;
  std::latch end_of_hang{1};

 private:
  const bool has_attention_;
  const Description description_ = {"a stand-in", "stand-in 1"};
};

}  // namespace linnet::testing
