#include "compiler/calibration/judge.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// Turns logits into log-probabilities, and returns the likeliest token. Nothing if one is not finite.
std::optional<size_t> normalise(const Kernels& kernels, std::span<float> logits) {
  std::array<float, 64> maxima;
  if (!kernels.bucket_maxima(logits.data(), logits.size(), maxima.size(), maxima.data())) return std::nullopt;
  const float largest = std::ranges::max(maxima);
  const size_t best = std::ranges::find(logits, largest) - logits.begin();
  const float divisor = largest + std::log(kernels.sum_exp(logits.data(), logits.size(), largest, 1));
  for (float& logit : logits) logit -= divisor;
  return best;
}

// All the tokens below this share together move a divergence by less than the digits that are shown.
constexpr float kNegligibleLogProbability = -20;

double divergence(std::span<const float> reference, std::span<const float> model) {
  double sum = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    if (reference[i] > kNegligibleLogProbability) sum += std::exp(reference[i]) * (reference[i] - model[i]);
  }
  return sum;
}

Error not_finite() {
  return fail(ErrorCode::kNumerical, "the model's logits are NaN or infinite on the built-in text");
}

}  // namespace

Status Judge::set_reference(const Stream& stream, const Piece& head) const {
  const size_t vocabulary = workshop_.source.plan().vocabulary();
  size_t part = 0;
  const auto keep = [&](std::span<float> logits) -> Status {
    for (size_t first = 0; first < logits.size(); first += vocabulary) {
      if (!normalise(workshop_.engine.kernels(), logits.subspan(first, vocabulary))) return not_finite();
    }
    return workshop_.shelf.put(concat(name_, '/', part++), bytes_of(logits));
  };
  LINNET_TRY(stream.finish(head, keep));
  return workshop_.shelf.put(name_, Bytes());
}

Result<Quality> Judge::compare(const Stream& stream, const Piece& head) const {
  const size_t vocabulary = workshop_.source.plan().vocabulary();
  size_t part = 0;
  Quality total;
  const auto score = [&](std::span<float> logits) -> Status {
    LINNET_ASSIGN(const Mapping kept, workshop_.shelf.get(concat(name_, '/', part++)));
    std::vector<Quality> rows(logits.size() / vocabulary);
    workshop_.engine.pool().run(rows.size(), [&](size_t row, size_t) {
      const std::span reference(reinterpret_cast<const float*>(kept.data()) + row * vocabulary, vocabulary);
      const std::span<float> model = logits.subspan(row * vocabulary, vocabulary);
      if (const std::optional<size_t> best = normalise(workshop_.engine.kernels(), model);
          best && *best < vocabulary) {
        const bool agrees =
            std::ranges::none_of(reference, [&](float other) { return other > reference[*best]; });
        rows[row] = {divergence(reference, model), agrees ? 1.0 : 0.0, 1};
      }
    });
    for (const Quality& row : rows) {
      if (row.tokens == 0) return not_finite();
      total = {total.kl + row.kl, total.top1 + row.top1, total.tokens + 1};
    }
    return {};
  };
  LINNET_TRY(stream.finish(head, score));
  return Quality{std::max(0.0, total.kl / total.tokens), total.top1 / total.tokens, total.tokens};
}

}  // namespace linnet
