#include "engine/speculation/model_drafter.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// Sizes of one family pad their heads differently.
constexpr size_t kMaxExtraRows = 256;
// A guess's evidence is the probability of the drafter's likeliest token, in equal steps.
constexpr std::array kConfidencePriors = {0.25f, 0.35f, 0.45f, 0.55f, 0.65f, 0.72f, 0.8f, 0.93f};
constexpr uint32_t kTokensForConfidence = 16;
// A token that shares its pass with others, against one that has it alone.
constexpr double kBatchedShare = 0.2;
// Reading all of a long prompt costs more than a short answer can save, and the next token mostly hangs on
// the last few. What is copied from further back is left to look-up.
constexpr size_t kTokensAfterSkip = 96, kMostUnread = 2 * kTokensAfterSkip;
// Of the served model's weights. With more, the speculator's priors say that no guess pays.
constexpr double kLargestUsefulShare = 1.0 / 3;

Status require_same_tokens(const Model& served, const Model& draft) {
  const auto mismatch = [&](const auto&... how) {
    return fail(ErrorCode::kUnsupported, "the draft model ", draft.container().provenance().name,
                " has another vocabulary than ", served.container().provenance().name, ": ", how...);
  };
  const size_t ours = served.plan().vocabulary(), theirs = draft.plan().vocabulary();
  if (std::max(ours, theirs) > std::min(ours, theirs) + kMaxExtraRows)
    return mismatch(theirs, " tokens against ", ours);
  for (Token token = 0; std::cmp_less(token, std::min(ours, theirs)); ++token) {
    if (served.tokenizer().has(token) && draft.tokenizer().has(token) &&
        served.tokenizer().piece(token) != draft.tokenizer().piece(token))
      return mismatch("token ", token, " differs");
  }
  return {};
}

std::vector<Token> rows_without_tokens(const Model& served, const Model& draft) {
  std::vector<Token> rows;
  for (Token token = 0; std::cmp_less(token, draft.plan().vocabulary()); ++token) {
    if (std::cmp_greater_equal(token, served.plan().vocabulary()) || !served.tokenizer().has(token))
      rows.push_back(token);
  }
  return rows;
}

// Any distribution keeps verification exact, so the drafter's is cut to what its screen can find. A greedy
// guess is the first of a few candidates, whose spread shows how sure the drafter is.
SamplingOptions for_drafting(SamplingOptions sampling) {
  if (sampling.is_greedy()) {
    sampling.temperature = sampling.top_p = 1;
    sampling.min_p = 0;
    sampling.top_k = kTokensForConfidence;
  } else if (sampling.top_k == 0 || sampling.top_k > kMaxScreenedTopK) {
    sampling.top_k = kMaxScreenedTopK;
  }
  return sampling;
}

}  // namespace

Result<std::unique_ptr<ModelDrafter>> ModelDrafter::create(const Evaluator& served) {
  LINNET_TRY(require_same_tokens(served.model(), *served.fit().options.draft));
  LINNET_ASSIGN(auto evaluator, within("the draft model", Evaluator::create_for_draft(served.fit())));
  auto drafter = std::make_unique<ModelDrafter>(served.model(), std::move(evaluator));
  if (drafter->share_of_weights_ > kLargestUsefulShare && served.fit().options.draft_depth == 0) {
    served.model().engine().log(LogLevel::kWarning, "the draft model reads ",
                                std::lround(100 * drafter->share_of_weights_),
                                "% as many weights as the model, too many to save time, and may go unused");
  }
  return drafter;
}

ModelDrafter::ModelDrafter(const Model& served, std::unique_ptr<Evaluator> evaluator)
    : evaluator_(std::move(evaluator)),
      banned_(rows_without_tokens(served, evaluator_->model())),
      head_(*evaluator_, banned_),
      share_of_weights_(static_cast<double>(bytes_per_token(evaluator_->model().plan(), false)) /
                        static_cast<double>(bytes_per_token(served.plan(), false))) {
  abridged_.reserve(evaluator_->fit().options.context);
}

std::span<const float> ModelDrafter::priors() const {
  return kConfidencePriors;
}

size_t ModelDrafter::skipped(const DraftRequest& request) const {
  const Sequence &ours = evaluator_->sequence(), &theirs = request.sequence;
  const size_t keep = theirs.dropped().after;
  const size_t skip = ours.dropped().total() - std::min(ours.dropped().total(), theirs.dropped().total());
  if (keep >= ours.size() || keep + skip >= theirs.size()) return 0;
  const size_t shared = common_start(ours.tokens().subspan(keep), theirs.tokens().subspan(keep + skip));
  return shared >= kTokensAfterSkip / 2 ? skip : 0;
}

std::optional<size_t> ModelDrafter::follow(const DraftRequest& request, size_t skip) {
  Sequence::Dropped dropped = request.sequence.dropped();
  if (skip == 0) return evaluator_->follow(request.text, request.guesses(), dropped);
  dropped.forgotten += skip;
  const auto gap = request.text.begin() + std::min(dropped.after, request.text.size());
  abridged_.assign(request.text.begin(), gap);
  abridged_.insert(abridged_.end(), gap + skip, request.text.end());
  return evaluator_->follow(abridged_, request.guesses(), dropped);
}

std::optional<Drafter::Effort> ModelDrafter::effort(const DraftRequest& request) {
  if (broken_ || request.only_if_free ||
      std::cmp_greater_equal(std::ranges::max(request.text), evaluator_->model().plan().vocabulary()))
    return std::nullopt;
  const size_t skip = skipped(request), keep = request.sequence.dropped().after,
               size = request.sequence.size();
  std::optional<size_t> unread = follow(request, skip);
  if (unread > kMostUnread && size > keep + skip + kMostUnread)
    unread = follow(request, size - keep - kTokensAfterSkip);
  if (!unread) return std::nullopt;
  return Effort{share_of_weights_, share_of_weights_ * kBatchedShare * static_cast<double>(*unread - 1)};
}

std::optional<Guess> ModelDrafter::guess(const DraftRequest& request) {
  const Evaluator::Use use(*evaluator_);
  const SamplingOptions sampling = for_drafting(request.sampling);
  if (!evaluator_->advance(1, head_.prepare(sampling, false), request.cancelled)) return std::nullopt;
  const auto candidates = head_.candidates(0, sampling, request.text, request.answered + request.guesses());
  if (!candidates.ok()) {
    broken_ = candidates.error().code == ErrorCode::kNumerical;
    if (broken_) {
      evaluator_->rewind(0);
      evaluator_->model().engine().log(LogLevel::kWarning,
                                       "the draft model is no longer used: ", candidates.error().message);
    }
    return std::nullopt;
  }
  const bool greedy = request.sampling.is_greedy();
  Guess guess = {greedy ? candidates->tokens[0].token
                        : candidates->draw(sampling, request.position + request.guesses())};
  const std::span<const TokenValue> odds = candidates->into_probabilities(sampling.temperature);
  guess.evidence =
      std::min(static_cast<size_t>(odds[0].value * kConfidencePriors.size()), kConfidencePriors.size() - 1);
  // With a seed, the served model draws with the same noise, and the guess stands if they agree.
  if (greedy || sampling.seed_was_given) return guess;
  const std::span kept = std::span(odds_[request.guesses()]).first(odds.size());
  std::ranges::partial_sort_copy(odds, kept, {}, &TokenValue::token, &TokenValue::token);
  guess.odds = kept;
  return guess;
}

}  // namespace linnet
