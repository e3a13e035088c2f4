#pragma once

#include "engine/speculation/drafter.h"

namespace linnet {

// Guesses what followed the longest earlier occurrence of the text's end, or the latest among equals. It
// keeps no table: a scan costs far less than attention over the same tokens, and no answer can warm it for
// the next.
class LookupDrafter final : public Drafter {
 public:
  std::span<const float> priors() const override;
  std::optional<Effort> effort(const DraftRequest&) override { return Effort(); }
  std::optional<Guess> guess(const DraftRequest& request) override;
};

}  // namespace linnet
