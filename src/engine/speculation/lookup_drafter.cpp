#include "engine/speculation/lookup_drafter.h"

#include <algorithm>
#include <array>

namespace linnet {
namespace {

// The shortest match of each grade. Longer ones than the last are not told apart.
constexpr std::array<size_t, 7> kMatchLengths = {1, 2, 3, 4, 6, 10, 24};
// For each of those, where all such matches go on alike, and where they do not.
constexpr std::array<float, 2 * kMatchLengths.size()> kMatchPriors = {
    0.25f, 0.12f, 0.42f, 0.25f, 0.55f, 0.35f, 0.65f, 0.4f, 0.78f, 0.45f, 0.88f, 0.5f, 0.95f, 0.5f};

}  // namespace

std::span<const float> LookupDrafter::priors() const {
  return kMatchPriors;
}

std::optional<Guess> LookupDrafter::guess(const DraftRequest& request) {
  const std::span<const Token> text = request.text;
  const size_t last = text.size() - 1;
  size_t longest = 0;
  Token next = 0;
  bool disputed = false;
  for (size_t at = last; at-- > 0 && longest < kMatchLengths.back();) {
    if (text[at] != text[last]) continue;
    size_t length = 1;
    while (length <= at && length < kMatchLengths.back() && text[at - length] == text[last - length])
      ++length;
    if (length > longest) {
      longest = length;
      next = text[at + 1];
      disputed = false;
    } else if (length == longest) {
      disputed |= text[at + 1] != next;
    }
  }
  if (longest == 0) return std::nullopt;
  const size_t grade = std::ranges::upper_bound(kMatchLengths, longest) - kMatchLengths.begin() - 1;
  return Guess{next, 2 * grade + disputed};
}

}  // namespace linnet
