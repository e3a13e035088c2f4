#include "engine/pacer.h"

#include "base/mix.h"

namespace linnet {
namespace {

constexpr double kSecondsBetweenSchedules = 1;
// So soon does a wait notice a cancellation.
constexpr double kLongestSleep = 0.02;

}  // namespace

Pacer::Call::Call(Pacer& pacer, const std::atomic<bool>& cancelled) : pacer_(pacer) {
  pacer_.schedule_ = pacer_.schedule().first;
  pacer_.cancelled_ = &cancelled;
  pacer_.since_schedule_ = pacer_.since_pause_ = {};
  pacer_.restraint_ = {};
  pacer_.account_ = {};
  ++pacer_.engine_.scheduler().calls();
}

Pacer::Call::~Call() {
  pacer_.cancelled_ = nullptr;
  pacer_.affinity_.keep_to({});
  // Loading a model and the like use the threads with no pacer.
  if (--pacer_.engine_.scheduler().calls() == 0) pacer_.engine_.pool().set_crew(pacer_.schedule_.prefill);
}

std::pair<Schedule, bool> Pacer::schedule() const {
  if (fixed_) return {*fixed_, false};
  const Scheduler::Outlook outlook = engine_.scheduler().outlook();
  if (profile_.schedule && profile_.allowed == outlook.allowed) return {*profile_.schedule, true};
  return {outlook.usual, false};
}

void Pacer::pause(double seconds) {
  const Stopwatch clock;
  while (clock.seconds() < seconds && !*cancelled_)
    sleep_seconds(std::min(seconds - clock.seconds(), kLongestSleep));
  if (seconds > 0) account_.paused_seconds += clock.seconds();
  since_pause_ = {};
}

bool Pacer::proceed() {
  if (!cancelled_ || fixed_) return true;
  for (restraint_ = engine_.climate().restraint();; restraint_ = engine_.climate().restraint()) {
    account_.hottest = std::max(account_.hottest, restraint_.heat);
    if (!step().suspends || *cancelled_) break;
    pause(kLongestSleep);
  }
  if (since_schedule_.seconds() > kSecondsBetweenSchedules) {
    affinity_.keep_to({});
    schedule_ = schedule().first;
    since_schedule_ = {};
  }
  return !*cancelled_;
}

size_t Pacer::batch_limit() const {
  const auto or_any = [](size_t limit) { return limit > 0 ? limit : SIZE_MAX; };
  return std::min(or_any(schedule_.batch), or_any(step().batch));
}

void Pacer::begin_pass(size_t rows) {
  if (!cancelled_) return;
  const Crew& crew = rows > kSweepTokens ? schedule_.prefill
                     : step().sheds      ? schedule_.lean
                                         : schedule_.decode;
  engine_.pool().set_crew(crew);
  affinity_.keep_to(crew.cpus);
  since_pass_began_ = {};
}

void Pacer::end_pass(size_t rows, uint64_t kind) {
  if (!cancelled_ || fixed_) return;
  if (rows > kSweepTokens) return pause(since_pass_began_.seconds() * (1 / restraint_.duty - 1));
  if (engine_.scheduler().calls() > 1) return;
  for (const uint64_t part : {rows, schedule_.decode.threads, static_cast<size_t>(restraint_.heat)})
    kind = mix_bits(kind + part);
  engine_.climate().observe_pass(kind, since_pass_began_.seconds());
}

void Pacer::pause_after_token() {
  if (!cancelled_ || fixed_) return;
  pause(step().pause_ms / 1000.0 + metronome_.pause(since_pause_.seconds(), restraint_.duty));
}

}  // namespace linnet
