#pragma once

#include <atomic>
#include <optional>

#include "engine/sampler.h"
#include "engine/sequence.h"

namespace linnet {

// Asks for the token after `text`.
struct DraftRequest {
  const Sequence& sequence;
  std::span<const Token> text;  // The sequence, and then the guesses so far.
  const SamplingOptions& sampling;
  size_t answered;  // How many of the sequence's last tokens are the answer.
  size_t position;  // Of the draw after the sequence.
  const std::atomic<bool>& cancelled;
  bool only_if_free = false;  // No drafter may run a model.

  size_t guesses() const { return text.size() - sequence.size(); }
};

struct Guess {
  Token token = 0;
  // An index into the drafter's priors. It may depend on `odds`, but not on which of them was drawn.
  size_t evidence = 0;
  // The probabilities that it was drawn with, by id, if it is to be verified by them. They last for the
  // chain.
  std::span<const TokenValue> odds;
};

// Guesses what a model will say. Allocates nothing once it is made.
class Drafter {
 public:
  // A forecast, in passes of one token through the model that it serves.
  struct Effort {
    double guess = 0;
    double catching_up = 0;  // On text that it has not read. Paid once.
  };

  virtual ~Drafter() = default;

  // For each grade of evidence, the share of guesses that are expected to be right.
  virtual std::span<const float> priors() const = 0;
  // Nothing if it cannot guess. It comes just before any guess() with the same request.
  virtual std::optional<Effort> effort(const DraftRequest& request) = 0;
  virtual std::optional<Guess> guess(const DraftRequest& request) = 0;
};

}  // namespace linnet
