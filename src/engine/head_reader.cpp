#include "engine/head_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace linnet {
namespace {

size_t shortlist_size(const Plan& plan, const SessionOptions& options) {
  if (options.whole_head || !plan.head().table.screen) return 0;
  return std::max<size_t>(512, plan.vocabulary() / 96);
}

void ban_all_but(TokenMask allowed, std::span<float> logits) {
  for (size_t word = 0; word < allowed.size(); ++word) {
    const std::span<float> some = logits.subspan(64 * word, std::min<size_t>(64, logits.size() - 64 * word));
    if (allowed[word] == 0) {
      std::ranges::fill(some, -INFINITY);
      continue;
    }
    for (uint64_t banned = ~allowed[word]; banned != 0; banned &= banned - 1) {
      if (const size_t bit = std::countr_zero(banned); bit < some.size()) some[bit] = -INFINITY;
    }
  }
}

}  // namespace

HeadReader::HeadReader(Evaluator& evaluator, std::span<const Token> banned)
    : evaluator_(evaluator),
      sampler_(evaluator.model().engine().kernels(), evaluator.model().plan().vocabulary(), banned),
      shortlist_size_(shortlist_size(evaluator.model().plan(), evaluator.fit().options)),
      adjusted_(evaluator.model().plan().vocabulary()),
      logits_(evaluator.fit().options.trial_rows() * adjusted_.size()) {}

Logits HeadReader::prepare(const SamplingOptions& sampling, bool needs_all_logits) {
  const size_t matter = tokens_that_matter(sampling);
  screened_ = shortlist_size_ > 0 && !needs_all_logits && matter > 0 && matter <= kMaxScreenedTopK;
  return {logits_.data(), screened_};
}

Result<Candidates> HeadReader::candidates(size_t row, const SamplingOptions& sampling,
                                          std::span<const Token> seen, size_t answered, TokenMask allowed) {
  const std::span<float> own = logits(row);
  // The mask, bias and penalties act before the shortlist is drawn up, or a token that they promote could be
  // missed.
  std::span<const float> adjusted = own;
  if (sampler_.adjusts(sampling) || !allowed.empty()) {
    std::ranges::copy(own, adjusted_.begin());
    ban_all_but(allowed, adjusted_);
    sampler_.adjust(adjusted_, sampling, seen, answered);
    adjusted = adjusted_;
  }
  if (!screened_) return sampler_.candidates(adjusted, sampling);
  LINNET_ASSIGN(const auto tokens, sampler_.shortlist(adjusted, shortlist_size_));
  evaluator_.refine(row, tokens, own.data());
  if (std::ranges::any_of(tokens, [&](Token token) { return !std::isfinite(own[token]); }))
    return not_finite_error();
  sampler_.adjust(own, sampling, seen, answered);
  return sampler_.candidates_among(tokens, own, sampling);
}

Result<float> HeadReader::log_probability(size_t row, Token token, std::span<TokenValue>& top) {
  LINNET_ASSIGN(const float divisor, sampler_.log_probabilities(logits(row), top));
  return logits(row)[token] - divisor;
}

}  // namespace linnet
