#pragma once

#include "engine/head_reader.h"
#include "engine/speculation/drafter.h"

namespace linnet {

// Guesses what a smaller model would say, with the same sampling. Far behind, it skips to the text's end.
class ModelDrafter final : public Drafter {
 public:
  // For the draft model in `served`'s options. Refuses another vocabulary.
  static Result<std::unique_ptr<ModelDrafter>> create(const Evaluator& served);
  ModelDrafter(const Model& served, std::unique_ptr<Evaluator> evaluator);

  std::span<const float> priors() const override;
  std::optional<Effort> effort(const DraftRequest& request) override;
  std::optional<Guess> guess(const DraftRequest& request) override;

 private:
  // How many tokens after the sequence's first few it has left out, if this is still the same text.
  size_t skipped(const DraftRequest& request) const;
  // As Evaluator::follow.
  std::optional<size_t> follow(const DraftRequest& request, size_t skip);

  std::unique_ptr<Evaluator> evaluator_;
  std::vector<Token> banned_;  // Rows of its head that are no token of the served model.
  HeadReader head_;
  std::vector<Token> abridged_;
  double share_of_weights_;
  std::array<std::array<TokenValue, kMaxScreenedTopK>, kMaxGuesses> odds_{};
  bool broken_ = false;
};

}  // namespace linnet
