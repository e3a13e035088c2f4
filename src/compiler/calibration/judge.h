#pragma once

#include "compiler/calibration/stream.h"

namespace linnet {

// Measures how far a model's predictions are from a reference's, on fixed samples.
// The reference's probabilities are kept on the shelf.
class Judge {
 public:
  Judge(const Workshop& workshop, std::string name) : workshop_(workshop), name_(std::move(name)) {}

  bool has_reference() const { return workshop_.shelf.has(name_); }
  // Each stream has the same samples, and has run all but the head.
  Status set_reference(const Stream& stream, const Piece& head) const;
  Result<Quality> compare(const Stream& stream, const Piece& head) const;

 private:
  const Workshop& workshop_;
  std::string name_;
};

}  // namespace linnet
