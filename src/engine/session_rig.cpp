#include "engine/session_rig.h"

#include "base/mix.h"

namespace linnet {
namespace {

// Android's headroom spans about so many degrees.
constexpr double kDegreesOfHeadroom = 30;

}  // namespace

Status TuningClock::tell_progress() const {
  return report(progress, {"tuning", static_cast<uint64_t>(1000 * std::min(stopwatch.seconds(), seconds)),
                           static_cast<uint64_t>(1000 * seconds)});
}

SessionRig::SessionRig(Session& session, const TuningClock& clock)
    : session_(session),
      engine_(session.model().engine()),
      clock_(clock),
      energy_(engine_.scheduler().root()),
      logits_(session.model().plan().vocabulary()) {
  for (size_t i = 0; i < std::max(session.fit().options.batch, kDecodePrompt); ++i)
    tokens_.push_back(static_cast<Token>(mix_bits(i) % logits_.size()));
}

std::optional<double> SessionRig::celsius() {
  const HeatReading reading = engine_.climate().reading();
  return reading.celsius || !reading.headroom ? reading.celsius : *reading.headroom * kDegreesOfHeadroom;
}

Status SessionRig::rest(double seconds) {
  for (const double end = now() + seconds; now() < end; sleep_seconds(std::min(end - now(), 0.05)))
    LINNET_TRY(clock_.tell_progress());
  return {};
}

Result<Rig::Measurement> SessionRig::run(const Contest::Candidate& candidate, size_t prompt, double seconds) {
  session_.pacer().fix({candidate.crew, candidate.crew, candidate.crew, candidate.batch});
  session_.offloader().suspend(!candidate.is_accelerated);
  if (prompt == 0 && !std::exchange(is_decoding_, true)) LINNET_TRY(decode());  // Reads its prompt.
  Measurement found;
  const double start = now();
  const std::optional<double> before = energy_.read(start);
  double last = 0;
  do {
    LINNET_TRY(clock_.tell_progress());
    if (engine_.climate().is_paused())
      return fail(ErrorCode::kBusy, "the engine was paused during the tuning; keep the app on the screen");
    // The governor is not applied here, but the host may rely on it for this much.
    found.overheated = engine_.climate().restraint().step.suspends;
    if (found.overheated) break;
    LINNET_TRY(prompt > 0 ? prefill(prompt) : decode());
    found.tokens += static_cast<double>(prompt > 0 ? prompt : kDecodeTokens);
    last = now() - start - found.seconds;
    found.seconds += last;
    const std::optional<double> after = energy_.read(now());
    found.joules = before && after ? std::optional(*after - *before) : std::nullopt;
  } while (found.seconds + last / 2 < seconds);
  if (found.tokens == 0) return found;
  if (prompt == 0) {
    const std::span<const Token> held = session_.sequence().tokens();
    LINNET_TRY(session_.logits(std::vector(held.begin(), held.end()), 1, logits_.data(), never_));
  }
  found.hash = load<uint64_t>(digest_of({bytes_of(std::span(logits_))}).data());
  // An accelerator rounds in its own way, and has only to agree with itself.
  std::optional<uint64_t>& first = first_hashes_[candidate.is_accelerated];
  if (!first) first = found.hash;
  found.hash ^= *first;
  return found;
}

Status SessionRig::prefill(size_t count) {
  session_.rewind(0);
  return session_.logits(std::span(tokens_).first(count), 1, logits_.data(), never_);
}

Status SessionRig::decode() {
  const GenerateOptions greedy = {
      .sampling = {.temperature = 0}, .max_tokens = kDecodeTokens, .ignore_end_tokens = true};
  LINNET_TRY(session_.generate({std::span(tokens_).first(kDecodePrompt)}, greedy, *this, never_));
  return {};
}

}  // namespace linnet
