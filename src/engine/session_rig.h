#pragma once

#include "base/progress.h"
#include "engine/session.h"
#include "platform/energy.h"

namespace linnet {

// The time that a whole tuning has. Progress is in milliseconds.
struct TuningClock {
  double seconds;
  const ProgressCallback& progress;
  Stopwatch stopwatch;

  Status tell_progress() const;
};

// Measures a real session. The session and the clock must outlive it.
class SessionRig final : public Rig, private ChunkSink {
 public:
  // Decode is timed in short answers to one prompt.
  static constexpr size_t kDecodePrompt = 64, kDecodeTokens = 8;

  SessionRig(Session& session, const TuningClock& clock);

  double now() override { return clock_.stopwatch.seconds(); }
  std::optional<double> celsius() override;
  Status rest(double seconds) override;
  Result<Measurement> run(const Contest::Candidate& candidate, size_t prompt, double seconds) override;

 private:
  bool take(const Chunk&) override { return true; }
  Status prefill(size_t count);
  Status decode();

  Session& session_;
  Engine& engine_;
  const TuningClock& clock_;
  const std::atomic<bool> never_ = false;
  EnergyMeter energy_;
  std::vector<Token> tokens_;
  std::vector<float> logits_;
  bool is_decoding_ = false;
  std::array<std::optional<uint64_t>, 2> first_hashes_;  // Of the CPU, and of the accelerator.
};

}  // namespace linnet
