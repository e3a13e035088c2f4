#pragma once

#include "engine/speculation/drafter.h"
#include "engine/speculation/pass_costs.h"
#include "engine/speculation/recent_mean.h"

namespace linnet {

using Drafters = std::vector<std::unique_ptr<Drafter>>;

// Draws up the chain of guesses for a pass. Each link comes from the drafter that most raises the expected
// tokens for the expected cost, and the chain ends when none does. Allocates nothing once it is made.
//
// Whether a guess joins never depends on the token that was drawn for it, which would bias its verification.
class Speculator {
 public:
  Speculator(Drafters drafters, const SessionOptions& options);

  // At most `most` guesses after the request's sequence. `horizon` is how many more tokens the answer is
  // likely to have, over which a drafter's catching up is spread.
  std::span<const Guess> draft(DraftRequest request, size_t most, size_t horizon);
  // The sequence's last token and the chain.
  std::span<const Token> trial() const { return std::span(text_).last(length_ + 1); }

  // The model chose `token` after the chain's first `row` guesses.
  void learn(size_t row, Token token);
  void learn_cost(size_t rows, double seconds);

 private:
  struct Source {
    std::unique_ptr<Drafter> drafter;
    RecentMean hits;  // Of all its guesses.
    std::vector<RecentMean> by_evidence;
    RecentMean price{1.25, 0.5};  // What it costs, for each unit of effort.
    // For each place in the chain, even if it was not taken: those teach as much, at no cost.
    std::array<std::optional<Guess>, kMaxGuesses> offers;
  };
  // What the chain so far comes to.
  struct Outlook {
    double tokens = 1, survival = 1, drafting_cost = 0;
  };

  // How much the best run of guesses would raise tokens for cost. The first has `chance`, and the rest
  // `onward`.
  double gain(const Outlook& outlook, size_t most, double chance, double onward, double first_cost,
              double cost) const;
  bool extend(const DraftRequest& request, size_t most, size_t horizon, Outlook& outlook);

  std::vector<Source> sources_;
  const bool has_fixed_depth_;
  PassCosts costs_;
  std::vector<Token> text_;
  std::array<Guess, kMaxGuesses> chain_;
  size_t length_ = 0;
  size_t doubtful_chains_ = 0;  // In a row: those that may cost more than they give, for all that is known.
};

}  // namespace linnet
