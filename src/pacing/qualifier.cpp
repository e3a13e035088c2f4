#include "pacing/qualifier.h"

#include <cmath>

#include "base/arithmetic.h"

namespace linnet {
namespace {

constexpr size_t kQualifyingPrompt = 128;
// Time grows evenly with the layers that are moved. If some take it to this share of the CPU's rate, more
// cannot win.
constexpr double kHopelessShare = 0.5;
constexpr const char* kNoTime = "there was no time to try it";

std::vector<Qualification> candidates_of(const QualifyingPlan& plan) {
  std::vector<Qualification> all;
  for (const Share& whole : plan.accelerators) {
    for (const Phase phase : kPhases) {
      if (phase == kDecodePhase && whole.processor == Processor::kNpu) continue;
      for (size_t quarters = 1, last = 0; quarters <= 4; ++quarters) {
        const size_t layers = divide_up(whole.layers * quarters, 4);
        if (std::exchange(last, layers) != layers)
          all.push_back({phase, {whole.processor, layers, whole.driver}});
      }
    }
  }
  return all;
}

// Returns whether more layers are worth trying.
Result<bool> try_candidate(const QualifyingPlan& plan, double deadline, Qualification& candidate) {
  LINNET_ASSIGN(const std::unique_ptr<Stand> stand, plan.set_up(candidate.phase, candidate.share));
  LINNET_ASSIGN(candidate.divergence, stand->check());
  const Error too_late = {ErrorCode::kLimit, kNoTime};
  if (plan.now() >= plan.deadline) return too_late;
  const bool is_prefill = candidate.phase == kPrefillPhase;
  const Crew& crew = is_prefill ? plan.schedule.prefill : plan.schedule.decode;
  const size_t prompt = is_prefill ? std::min(kQualifyingPrompt, plan.schedule.batch) : 0;
  Contest contest = {kPhaseNames[candidate.phase],
                     {{crew, plan.schedule.batch}, {crew, plan.schedule.batch, true}}};
  double rates[2];
  for (const size_t side : {0, 1}) {
    LINNET_ASSIGN(const Rig::Measurement glance,
                  run_while_cool(stand->rig(), contest.candidates[side], prompt, 0));
    rates[side] = glance.tokens / glance.seconds;
  }
  if (rates[1] < kHopelessShare * rates[0]) {
    candidate.rejection =
        concat("it is slower than the CPU, at ", std::round(100 * rates[1] / rates[0]), "% of its rate");
    return false;
  }
  LINNET_TRY(hold_contest(stand->rig(), plan.goal, prompt, deadline - plan.now(), contest));
  if (contest.screening.empty()) return too_late;
  const Verdict verdict = candidate.contest.emplace(std::move(contest)).verdict();
  LINNET_TRY(stand->check_again());
  if (!candidate.contest->hashes_agree())
    return fail(ErrorCode::kNumerical, "the same work gave different results");
  if (verdict == Verdict::kDefaultIsBest) candidate.rejection = "it is slower than the CPU, or no better";
  if (verdict == Verdict::kInconclusive) candidate.rejection = "its timings were inconclusive";
  return true;
}

}  // namespace

Result<std::vector<Qualification>> qualify(const QualifyingPlan& plan) {
  std::vector<Qualification> all = candidates_of(plan);
  bool is_promising = true;
  for (size_t index = 0; index < all.size(); ++index) {
    Qualification& candidate = all[index];
    is_promising |= index > 0 && (all[index - 1].phase != candidate.phase ||
                                  all[index - 1].share.processor != candidate.share.processor);
    const double seconds = (plan.deadline - plan.now()) / static_cast<double>(all.size() - index);
    if (!is_promising || seconds <= 0) {
      candidate.rejection = is_promising ? kNoTime : "it was not tried, as fewer layers failed";
      continue;
    }
    const Result<bool> outcome = try_candidate(plan, plan.now() + seconds, candidate);
    is_promising = outcome.ok() && *outcome;
    if (outcome.ok()) continue;
    if (outcome.error().code == ErrorCode::kCancelled || outcome.error().code == ErrorCode::kBusy)
      return outcome.error();
    candidate.rejection = outcome.error().message;
  }
  return all;
}

}  // namespace linnet
