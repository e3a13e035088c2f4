#pragma once

#include "engine/speculation/drafter.h"

namespace linnet {

// Chooses among a model's candidates as often as a plain draw would, and gives the guess as often as it can.
//
// A guess that was drawn with probability q, where the model gives it p, stands with probability min(1, p /
// q). Otherwise the choice is drawn from the residual, max(0, p - q). A guess without odds meets a plain
// draw, which for a certain guess is the same rule.
Token verify_guess(const Candidates& candidates, const Guess& guess, const SamplingOptions& sampling,
                   size_t position);

}  // namespace linnet
