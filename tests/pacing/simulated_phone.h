#pragma once

#include <functional>
#include <random>

#include "pacing/tuner.h"

namespace linnet::testing {

Topology two_and_six();

// A phone with 2 big cores and 6 little, on a clock of its own. It is fitted to the figures that
// ManishModak/llama-edge-android gives for a Redmi Note 14 5G with Llama-3.2-1B.
class SimulatedPhone final : public Rig {
 public:
  explicit SimulatedPhone(unsigned seed = 1) : random_(seed) {}

  double now() override { return now_; }
  std::optional<double> celsius() override;
  Status rest(double seconds) override;
  Result<Measurement> run(const Contest::Candidate& candidate, size_t prompt, double seconds) override;

  // Returns the seconds that they took.
  double work(const Crew& crew, size_t tokens, bool is_prefill);
  double headroom() const { return headroom_; }

  double noise = 0.01;  // Of each measurement.
  bool has_sensor = true, heats = true, all_crews_are_alike = false;
  // May spoil a measurement.
  std::function<void(const Contest::Candidate&, size_t prompt, Measurement&)> fault;

 private:
  void pass(double seconds, double power);

  std::mt19937 random_;
  double now_ = 0, headroom_ = 0.45, joules_ = 0;
};

}  // namespace linnet::testing
