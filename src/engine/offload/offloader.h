#pragma once

#include "base/json_fwd.h"
#include "engine/offload/accelerators.h"

namespace linnet {

class Model;

// A runner, with what it must not outlive. A device that hangs may keep it past its session.
struct Station {
  std::shared_ptr<const Model> model;
  Budget::Claim claim;
  std::unique_ptr<Accelerator::Runner> runner;
};

// Hands one session's segments to its accelerators, and takes them back for good if one fails. For one caller
// at a time. It allocates only then, but drivers do as they like.
class Offloader {
 public:
  struct Stop {
    Processor processor;
    size_t task;  // Of its runner.
    Segment segment;
    Crossing crossing;
  };
  struct Rejection {
    Processor processor;
    Phase phase;
    Error error;
    std::vector<size_t> ops;
  };

  // With everything on the CPU. Loader fills it in.
  explicit Offloader(const Model& model) : model_(&model) {}

  const Placement& placement() const { return placement_; }
  // In loading, in a probe or at work. An operation that an accelerator does not support is none.
  const std::optional<Error>& first_failure() const { return first_failure_; }
  // What it claimed when it was loaded, with the weights that no other session had.
  uint64_t bytes() const { return bytes_; }
  // Why a profile's placement is not used.
  void explain(std::string reason) { reason_ = std::move(reason); }
  bool takes(Phase phase) const { return !stops_[phase].empty() && !is_suspended_; }
  // For timing the CPU in the same session.
  void suspend(bool is_suspended) { is_suspended_ = is_suspended; }
  Json report() const;

  // Runs the segment that starts at `op`, if there is one, and returns the operation after it. Otherwise, or
  // if it failed or was cancelled, it returns `op`, with the batch as it was.
  size_t run(const Batch& batch, size_t op, const std::atomic<bool>& cancelled);

 private:
  friend class Loader;

  void reject(Processor processor, Phase phase, Segment segment, const Error& error);
  void give_up(Processor processor, const Error& error);
  const char* mode_name() const;

  const Model* model_;
  size_t tail_ = 0;
  uint64_t bytes_ = 0;
  Placement placement_;
  std::string reason_;
  std::array<std::vector<Stop>, kPhases.size()> stops_;
  std::vector<Rejection> rejections_;
  std::optional<Error> first_failure_;
  Budget::Claim spare_claim_;
  Mapping spare_arena_;
  std::array<std::shared_ptr<Station>, kProcessorNames.size()> stations_;
  bool is_suspended_ = false;
};

}  // namespace linnet
