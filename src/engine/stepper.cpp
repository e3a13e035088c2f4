#include "engine/stepper.h"

#include "base/mix.h"
#include "engine/speculation/lookup_drafter.h"
#include "engine/speculation/model_drafter.h"
#include "engine/speculation/verification.h"
#include "platform/clock.h"

namespace linnet {
namespace {

// An answer is expected to go on for as long again, and this much more.
constexpr size_t kShortAnswer = 48;

Error no_token_fits() {
  return fail(ErrorCode::kUnsupported, "the model has no token for what the grammar needs next");
}

}  // namespace

Result<Drafters> make_drafters(const Evaluator& evaluator) {
  const SessionOptions& options = evaluator.fit().options;
  Drafters drafters;
  if (options.speculation == Speculation::kAuto || options.speculation == Speculation::kLookup)
    drafters.push_back(std::make_unique<LookupDrafter>());
  if (options.draft) {
    LINNET_ASSIGN(drafters.emplace_back(), ModelDrafter::create(evaluator));
  }
  return drafters;
}

Stepper::Stepper(Evaluator& evaluator, Drafters drafters)
    : evaluator_(evaluator),
      head_(evaluator, evaluator.model().padding_ids()),
      speculator_(std::move(drafters), evaluator.fit().options) {}

size_t Stepper::position() const {
  return evaluator_.sequence().size() + evaluator_.sequence().dropped().total();
}

size_t Stepper::answered(const Request& request) const {
  const Sequence& sequence = evaluator_.sequence();
  const size_t before_gap = sequence.dropped().total() > 0 ? sequence.dropped().after : 0;
  return std::min(request.generated, sequence.size() - before_gap);
}

bool Stepper::open_pass(const Request& request) {
  sampling_ = request.sampling;
  // Noise that drafted a guess has steered the chain, so a later pass must not meet it again.
  if (!sampling_.seed_was_given)
    sampling_.seed = mix_bits(sampling_.seed + counts_.passes + (request.generated > 0));
  const Logits logits = head_.prepare(sampling_, request.top_logprobs != nullptr);
  guesses_ = {};
  rows_read_ = 0;
  trial_seconds_.reset();
  if (request.generated == 0 || !evaluator_.lacks_one_token()) {
    rows_ = evaluator_.advance(1, logits, request.cancelled);
  } else if (!evaluator_.offloader().takes(kDecodePhase) && evaluator_.seat().join()) {
    // Other sessions' tokens fill the pass better than guesses would.
    evaluator_.share_pass(logits);
    rows_ = 1;
  } else {
    const size_t left = request.most - request.generated;
    guesses_ =
        speculator_.draft({evaluator_.sequence(),
                           {},
                           sampling_,
                           answered(request),
                           position(),
                           request.cancelled,
                           evaluator_.pacer().step().sheds},
                          std::min({evaluator_.fit().options.trial_rows() - 1, evaluator_.room(), left - 1}),
                          std::min(left, kShortAnswer + request.generated));
    const Stopwatch clock;
    rows_ = evaluator_.try_out(speculator_.trial(), logits, request.cancelled);
    trial_seconds_ = clock.seconds();
  }
  if (rows_ == 0) return false;
  counts_.passes += request.generated > 0;
  counts_.drafted += rows_ - 1;
  return true;
}

void Stepper::close_pass() {
  const size_t rows = std::exchange(rows_, 0);
  if (rows == 0 || !trial_seconds_) return;
  const Stopwatch clock;
  evaluator_.settle(rows_read_);
  speculator_.learn_cost(rows, *trial_seconds_ + clock.seconds());
}

Result<std::optional<Token>> Stepper::forced_token(const Request& request) {
  if (!request.matcher) return request.wanted;
  if (request.wanted) {
    LINNET_ASSIGN(const TokenMask allowed, request.matcher->mask());
    if (has_token(allowed, *request.wanted)) return request.wanted;
  }
  return request.matcher->forced_token();
}

Result<Token> Stepper::steer(const Request& request, Token token) {
  if (!request.matcher) return token;
  LINNET_ASSIGN(const bool can_close,
                request.matcher->can_close_after(token, request.most - request.generated - 1));
  if (can_close) return token;
  ++counts_.steered;
  LINNET_ASSIGN(const std::optional<Token> closing, request.matcher->closing_token());
  if (!closing && !request.matcher->can_end()) return no_token_fits();
  return closing.value_or(-1);
}

Result<Token> Stepper::draw(const Request& request, size_t row) {
  TokenMask allowed;
  if (request.matcher) {
    LINNET_ASSIGN(allowed, request.matcher->mask());
    if (std::ranges::none_of(allowed, std::identity())) return no_token_fits();
  }
  LINNET_ASSIGN(const Candidates candidates,
                head_.candidates(row, sampling_, evaluator_.sequence().tokens(), answered(request), allowed));
  return row + 1 < rows_ ? verify_guess(candidates, guesses_[row], sampling_, position())
                         : candidates.draw(sampling_, position());
}

Result<std::optional<Stepper::Choice>> Stepper::next(const Request& request) {
  LINNET_ASSIGN(const std::optional<Token> forced, forced_token(request));
  Choice choice;
  // The next pass takes such tokens in with its own. None may wait while the context rolls, and so see less.
  if (forced && rows_ == 0 && evaluator_.room() > 0 && request.generated > 0 && !request.top_logprobs) {
    ++counts_.forced;
    LINNET_ASSIGN(choice.token, steer(request, *forced));
    return choice;
  }
  if (rows_ == 0 && !open_pass(request)) return std::nullopt;
  const size_t row = rows_read_++;
  const bool is_guessed = rows_read_ < rows_;
  LINNET_ASSIGN(const Token drawn, forced ? *forced : draw(request, row));
  LINNET_ASSIGN(choice.token, steer(request, drawn));
  if (request.top_logprobs && choice.token >= 0) {
    LINNET_ASSIGN(choice.logprob, head_.log_probability(row, choice.token, *request.top_logprobs));
  }
  if (trial_seconds_) speculator_.learn(row, choice.token);
  if (is_guessed && choice.token == guesses_[row].token) {
    ++counts_.accepted;
  } else {
    close_pass();
  }
  return choice;
}

Stepper::Counts Stepper::finish() {
  close_pass();
  evaluator_.seat().leave();
  return std::exchange(counts_, {});
}

}  // namespace linnet
