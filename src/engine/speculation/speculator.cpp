#include "engine/speculation/speculator.h"

#include "platform/clock.h"

namespace linnet {
namespace {

// As many observations as a prior counts for.
constexpr double kWeightOfPriors = 5;
constexpr double kFirstHitRate = 0.6;
// Then comes a plain pass, to measure them against.
constexpr size_t kMostDoubtfulChains = 3;

}  // namespace

Speculator::Speculator(Drafters drafters, const SessionOptions& options)
    : has_fixed_depth_(options.draft_depth > 0) {
  for (auto& drafter : drafters) {
    Source& source =
        sources_.emplace_back(Source{std::move(drafter), RecentMean(kFirstHitRate, kWeightOfPriors)});
    for (const float prior : source.drafter->priors())
      source.by_evidence.emplace_back(prior, kWeightOfPriors);
  }
  text_.reserve(options.context);
}

double Speculator::gain(const Outlook& outlook, size_t most, double chance, double onward, double first_cost,
                        double cost) const {
  if (has_fixed_depth_) return chance;
  const double now = outlook.tokens / (outlook.drafting_cost + costs_.of(length_ + 1));
  Outlook ahead = {outlook.tokens, outlook.survival * chance, outlook.drafting_cost + first_cost};
  double best = 0;
  for (size_t length = length_ + 1; length <= most; ++length) {
    ahead.tokens += ahead.survival;
    best = std::max(best, ahead.tokens / (ahead.drafting_cost + costs_.of(length + 1)) - now);
    ahead.survival *= onward;
    ahead.drafting_cost += cost;
  }
  return best;
}

bool Speculator::extend(const DraftRequest& request, size_t most, size_t horizon, Outlook& outlook) {
  Source* chosen = nullptr;
  Drafter::Effort effort;
  double best = 0;
  for (Source& source : sources_) {
    const std::optional<Drafter::Effort> needed = source.drafter->effort(request);
    if (!needed) continue;
    double chance = source.hits.value();
    if (needed->guess == 0) {  // So its evidence can be seen before deciding.
      const std::optional<Guess>& offer = source.offers[length_] = source.drafter->guess(request);
      if (!offer) continue;
      chance = source.by_evidence[offer->evidence].value();
    }
    const double cost =
        source.price.value() * (needed->guess + needed->catching_up / static_cast<double>(horizon));
    if (const double raised = gain(outlook, most, chance, chance, cost, cost); raised > best) {
      chosen = &source;
      effort = *needed;
      best = raised;
    }
  }
  if (!chosen) return false;

  std::optional<Guess>& offer = chosen->offers[length_];
  if (effort.guess > 0) {
    const Stopwatch clock;
    offer = chosen->drafter->guess(request);
    if (!offer) return false;
    const double price = chosen->price.value(), work = effort.guess + effort.catching_up,
                 cost = price * effort.guess;
    chosen->price.observe(costs_.cost_of(clock.seconds(), price * work) / work);
    outlook.drafting_cost += cost;
    if (gain(outlook, most, chosen->by_evidence[offer->evidence].value(), chosen->hits.value(), 0, cost) <= 0)
      return false;
  }
  outlook.survival *= chosen->by_evidence[offer->evidence].value();
  outlook.tokens += outlook.survival;
  chain_[length_++] = *offer;
  text_.push_back(offer->token);
  return true;
}

std::span<const Guess> Speculator::draft(DraftRequest request, size_t most, size_t horizon) {
  if (!has_fixed_depth_ && doubtful_chains_ == kMostDoubtfulChains) most = 0;
  const std::span<const Token> tokens = request.sequence.tokens();
  text_.assign(most > 0 ? tokens.begin() : tokens.end() - 1, tokens.end());
  length_ = 0;
  for (Source& source : sources_) source.offers = {};
  Outlook outlook;
  while (length_ < most) {
    request.text = text_;
    if (!extend(request, most, horizon, outlook)) break;
  }
  const bool is_doubtful =
      length_ > 0 && outlook.tokens < outlook.drafting_cost + costs_.at_most(length_ + 1);
  doubtful_chains_ = is_doubtful ? doubtful_chains_ + 1 : 0;
  return std::span(chain_).first(length_);
}

void Speculator::learn(size_t row, Token token) {
  for (Source& source : sources_) {
    if (row >= kMaxGuesses || !source.offers[row]) continue;
    const Guess& offer = *source.offers[row];
    source.hits.observe(offer.token == token);
    source.by_evidence[offer.evidence].observe(offer.token == token);
  }
}

void Speculator::learn_cost(size_t rows, double seconds) {
  costs_.observe(rows, seconds);
  for (Source& source : sources_) {
    source.hits.fade();
    source.price.fade();
    for (RecentMean& mean : source.by_evidence) mean.fade();
  }
}

}  // namespace linnet
