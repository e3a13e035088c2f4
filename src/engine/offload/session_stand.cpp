#include "engine/offload/session_stand.h"

#include <cmath>

#include "platform/memory.h"

namespace linnet {
namespace {

constexpr std::string_view kCheckedText =
    "The linnet is a small finch that lives on heaths and along the edges of farms. In spring the male has "
    "a red breast, and sings from the top of a bush. It feeds almost wholly on seeds, and takes its name "
    "from flax, the plant from which linen is made. In winter the birds gather in large flocks, and move "
    "south to look for food.";
constexpr size_t kCheckedTokens = 72, kCheckedRows = 16;
// The CPU's own rounding of activations accounts for up to a quarter of this.
constexpr double kMostDivergence = 0.02;
constexpr double kSecondsToCancel = 1;
constexpr uint64_t kMostGrowth = uint64_t{64} << 20;

double divergence_of(std::span<const float> reference, std::span<const float> other) {
  const auto log_total = [](std::span<const float> logits) {
    const double largest = std::ranges::max(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - largest);
    return largest + std::log(total);
  };
  const double reference_total = log_total(reference), other_total = log_total(other);
  double sum = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const double log_probability = reference[i] - reference_total;
    sum += std::exp(log_probability) * (log_probability - (other[i] - other_total));
  }
  return sum;
}

class SessionStand final : public Stand {
 public:
  SessionStand(std::unique_ptr<Session> session, Phase phase, const TuningClock& clock)
      : session_(std::move(session)), phase_(phase), clock_(clock), rig_(*session_, clock) {}

  Result<double> check() override {
    const Model& model = session_->model();
    const size_t vocabulary = model.plan().vocabulary();
    LINNET_ASSIGN(
        const Budget::Claim claim,
        claim_memory(model.engine(), 2 * kCheckedRows * vocabulary * sizeof(float), "checking it needs"));
    LINNET_ASSIGN(tokens_, model.tokenizer().encode(kCheckedText, {}));
    tokens_.resize(kCheckedTokens);
    std::vector<float> expected(kCheckedRows * vocabulary), found(expected.size());
    std::atomic<bool> cancelled = false;
    LINNET_TRY(evaluate(false, expected, cancelled));
    const Stopwatch whole;
    LINNET_TRY(evaluate(true, found, cancelled));
    const double seconds = whole.seconds();
    LINNET_TRY(require_no_failure());
    double divergence = 0;
    for (size_t first = 0; first < found.size(); first += vocabulary) {
      divergence += divergence_of(std::span(expected).subspan(first, vocabulary),
                                  std::span(found).subspan(first, vocabulary)) /
                    kCheckedRows;
    }
    if (divergence > kMostDivergence)
      return fail(ErrorCode::kNumerical, "its logits are at a KL divergence of ", divergence,
                  " from the CPU's");

    LINNET_TRY(clock_.tell_progress());
    const Stopwatch cut_short;
    std::thread canceller([&] {
      sleep_seconds(seconds / 2);
      cancelled = true;
    });
    const Status ended = evaluate(true, expected, cancelled);
    canceller.join();
    if (!ended.ok() && ended.error().code != ErrorCode::kCancelled) return ended.error();
    if (cut_short.seconds() > seconds / 2 + kSecondsToCancel)
      return fail(ErrorCode::kLimit, "it took more than ", kSecondsToCancel, " s to cancel");

    cancelled = false;
    LINNET_TRY(evaluate(true, expected, cancelled));
    if (expected != found) return fail(ErrorCode::kNumerical, "it gave other logits after a cancel");
    resident_bytes_ = resident_bytes();
    return divergence;
  }

  Rig& rig() override { return rig_; }

  Status check_again() override {
    LINNET_TRY(require_no_failure());
    const uint64_t now = resident_bytes();
    if (now <= resident_bytes_ + session_->fit().work_bytes + kMostGrowth) return {};
    return fail(ErrorCode::kOutOfMemory, "memory grew by ", format_bytes(now - resident_bytes_),
                " while it ran");
  }

 private:
  Status require_no_failure() const {
    const std::optional<Error>& failure = session_->offloader().first_failure();
    return failure ? Status(*failure) : Status();
  }

  // From an empty cache. For decode, the rows come one at a time.
  Status evaluate(bool is_accelerated, std::span<float> logits, const std::atomic<bool>& cancelled) {
    session_->offloader().suspend(!is_accelerated);
    session_->rewind(0);
    if (phase_ == kPrefillPhase) return session_->logits(tokens_, kCheckedRows, logits.data(), cancelled);
    for (size_t row = 0; row < kCheckedRows; ++row) {
      LINNET_TRY(session_->logits(std::span(tokens_).first(kCheckedTokens - kCheckedRows + 1 + row), 1,
                                  &logits[row * logits.size() / kCheckedRows], cancelled));
    }
    return {};
  }

  const std::unique_ptr<Session> session_;
  const Phase phase_;
  const TuningClock& clock_;
  SessionRig rig_;
  std::vector<Token> tokens_;
  uint64_t resident_bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<Stand>> set_up_stand(const std::shared_ptr<const Model>& model, SessionOptions options,
                                            Phase phase, const Share& share, const TuningClock& clock) {
  LINNET_TRY(clock.tell_progress());
  options.backend =
      share.processor == Processor::kNpu
          ? BackendOptions{BackendMode::kNpu, share.layers}
          : BackendOptions{BackendMode::kHybrid, share.layers,
                           phase == kPrefillPhase ? PhaseChoice::kPrefill : PhaseChoice::kDecode};
  LINNET_ASSIGN(auto session, Session::create(model, options));
  return std::make_unique<SessionStand>(std::move(session), phase, clock);
}

}  // namespace linnet
