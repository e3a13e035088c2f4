#pragma once

#include "compiler/calibration/stream.h"

namespace linnet {

// Gives each attention the gains that balance its keys against its queries: see AttentionOp::key_gain.
// It follows the finished model, a piece at a time, on a little of the built-in text.
class KeyBalancer {
 public:
  // The workshop must outlive it.
  static Result<KeyBalancer> create(const Workshop& workshop);

  // Takes the piece with operation `index`. Each comes in the plan's order.
  Status pass(Piece& piece, size_t index);

 private:
  KeyBalancer(const Workshop& workshop, Stream stream) : workshop_(&workshop), stream_(std::move(stream)) {}
  std::vector<float> measure(const AttentionOp& op) const;

  const Workshop* workshop_;
  Stream stream_;
  std::map<uint32_t, std::vector<float>> query_gains_;  // By cache, which several operations may read.
};

}  // namespace linnet
