#pragma once

#include "backends/backend.h"
#include "compiler/calibration/samples.h"
#include "compiler/planning/piece.h"
#include "compiler/workshop.h"

namespace linnet {

// Samples on their way through a model, all at the same operation. Only that operation's weights need be
// in memory, and the runtime's own back end does the work, so a family is described once.
class Stream {
 public:
  // The workshop must outlive it.
  static Result<Stream> create(const Workshop& workshop, std::vector<Sample> samples);
  Result<Stream> copy() const;

  const std::vector<Sample>& samples() const { return samples_; }

  // Runs operation `index` of a piece.
  Status advance(const Piece& piece, size_t index, bool float_activations = false);
  // Runs the head, and calls visit with the logits of some consecutive tokens at a time: [token][vocabulary].
  Status finish(const Piece& head, const std::function<Status(std::span<float>)>& visit) const;

  // Calls visit(row) with the floats of one buffer for each token.
  void for_each_row(BufferId buffer, const std::function<void(const float*)>& visit) const;

 private:
  Stream(const Workshop& workshop, std::vector<Sample> samples)
      : workshop_(&workshop), samples_(std::move(samples)) {}
  const Plan& plan() const { return workshop_->source.plan(); }
  Batch batch(size_t sample) const;

  const Workshop* workshop_;
  std::vector<Sample> samples_;
  std::vector<size_t> first_rows_;  // Of each sample, among all the tokens.
  std::vector<uint32_t> lengths_;
  size_t longest_ = 0;
  Mapping arenas_;  // One for each sample, end to end.
};

}  // namespace linnet
