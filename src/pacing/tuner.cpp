#include "pacing/tuner.h"

#include <algorithm>
#include <numeric>

#include "base/statistics.h"

namespace linnet {
namespace {

struct Method {
  size_t rounds, pairs;  // Of the screening, and of the confirmation.
  double soak_seconds;   // Of unmeasured work before each trial.
  double longest_trial;

  size_t trials(size_t candidates) const { return candidates < 2 ? 0 : 1 + rounds * candidates + 2 * pairs; }
};
constexpr Method kQuick = {4, 8, 0, 2}, kSoaked = {2, 4, 180, 20};

constexpr size_t kShortestPrompt = 32;
constexpr double kDegreesToCool = 2;     // Above where a contest began.
constexpr double kShareForTrials = 0.7;  // The rest is for cooling, and for trials that run over.
constexpr double kLeanShare = 0.85;      // Of the rate, which fewer threads must keep.

Error too_hot() {
  return fail(ErrorCode::kBusy, "the device is too hot to tune; let it cool, and try again");
}

std::vector<Contest::Candidate> crews_after(const Crew& usual, const TuningPlan& plan, size_t most_threads) {
  std::vector<Contest::Candidate> candidates = {{usual, plan.usual.batch}};
  for (const Crew& crew : Schedule::crews_for(plan.topology)) {
    if (crew != usual && crew.threads <= most_threads) candidates.push_back({crew, plan.usual.batch});
  }
  return candidates;
}

Crew leanest_of(const Contest& contest, const Crew& usual_lean) {
  if (contest.verdict() == Verdict::kInconclusive) return usual_lean;
  const size_t winner = contest.verdict() == Verdict::kTuned ? contest.challenger() : 0;
  const double needed = kLeanShare * mean(Contest::values(contest.screening, winner));
  Crew lean = contest.winner().crew;
  for (size_t index = 0; index < contest.candidates.size(); ++index) {
    const Crew& crew = contest.candidates[index].crew;
    if (crew.threads < lean.threads && mean(Contest::values(contest.screening, index)) >= needed) lean = crew;
  }
  return lean;
}

// Takes the measurements of one contest.
struct Referee {
  Rig& rig;
  const Goal& goal;
  const double deadline;
  const Method& method;
  const size_t prompt;
  const double trial_seconds, cooling_seconds;
  Contest& contest;
  std::optional<double> cool_enough;
  double longest = 0;  // That a trial has taken.

  Status hold() {
    std::vector<size_t> all(contest.candidates.size());
    std::iota(all.begin(), all.end(), 0);
    if (has_time()) LINNET_TRY(measure(0));  // A warm-up, which is discarded.
    if (const std::optional<double> celsius = rig.celsius(); celsius && method.soak_seconds == 0)
      cool_enough = *celsius + kDegreesToCool;
    LINNET_TRY(alternate(all, method.rounds, contest.screening));
    if (!contest.needs_confirmation()) return {};
    return alternate({0, contest.challenger()}, method.pairs, contest.confirmation);
  }

  bool has_time() {
    contest.was_cut_short |= rig.now() + std::max(longest, trial_seconds) >= deadline || trial_seconds <= 0;
    return !contest.was_cut_short;
  }

  // Every other round runs backwards.
  Status alternate(std::vector<size_t> order, size_t count, std::vector<Contest::Round>& rounds) {
    for (; rounds.size() < count && has_time(); std::ranges::reverse(order)) {
      rounds.emplace_back();
      for (const size_t candidate : order) {
        if (!has_time()) break;
        LINNET_ASSIGN(const Contest::Trial trial, measure(candidate));
        rounds.back().push_back(trial);
      }
    }
    return {};
  }

  // A candidate that makes the heat critical waits, as an app's work would, and its rate counts the waits.
  Result<Rig::Measurement> endure(const Contest::Candidate& candidate, double seconds) {
    constexpr double kWaitSeconds = 1;
    Rig::Measurement all;
    while (all.seconds < seconds || all.tokens == 0) {
      LINNET_ASSIGN(const Rig::Measurement part, rig.run(candidate, prompt, seconds - all.seconds));
      all.tokens += part.tokens, all.seconds += part.seconds;
      if (part.joules) all.joules = all.joules.value_or(0) + *part.joules;
      if (part.tokens > 0) all.hash = part.hash;
      if (!part.overheated) break;
      if (rig.now() >= deadline) return too_hot();
      LINNET_TRY(rig.rest(kWaitSeconds));
      all.seconds += kWaitSeconds;
    }
    return all;
  }

  Result<Contest::Trial> measure(size_t candidate) {
    const double start = rig.now();
    while (cool_enough && rig.celsius() > cool_enough && rig.now() - start < cooling_seconds)
      LINNET_TRY(rig.rest(trial_seconds / 8));
    const bool soaks = method.soak_seconds > 0;
    if (soaks) LINNET_TRY(endure(contest.candidates[candidate], method.soak_seconds));
    const std::optional<double> celsius = rig.celsius();
    LINNET_ASSIGN(const Rig::Measurement found,
                  soaks ? endure(contest.candidates[candidate], trial_seconds)
                        : run_while_cool(rig, contest.candidates[candidate], prompt, trial_seconds));
    longest = std::max(longest, rig.now() - start);
    const double cost = goal.scoring == Goal::kEnergy ? found.joules.value_or(0) : found.seconds;
    if (cost > 0) return Contest::Trial{candidate, found.tokens / cost, celsius, found.hash};
    return no_energy_counter();
  }
};

class Tuner {
 public:
  Tuner(Rig& rig, const TuningPlan& plan) : rig_(rig), plan_(plan), deadline_(rig.now() + plan.seconds) {}

  Result<Tuning> run() {
    tuning_.schedule = plan_.usual;
    std::vector<Contest::Candidate> prefill = crews_after(plan_.usual.prefill, plan_, SIZE_MAX);
    // Prefill is bound by arithmetic, so a small share of the threads is not worth the time.
    std::erase_if(prefill,
                  [&](const auto& one) { return 4 * one.crew.threads < plan_.usual.prefill.threads; });
    const auto [decode, decode_method] = plan_decode();
    constexpr size_t kBatches = 3;
    const size_t decode_trials = decode_method.trials(decode.size());
    const bool soaks = decode_method.soak_seconds > 0;
    soak_seconds_ = soaks ? seconds_to_soak(decode.size()) : 0;
    trials_left_ = kQuick.trials(prefill.size()) + kQuick.trials(kBatches) + (soaks ? 0 : decode_trials);

    if (kShareForTrials * seconds_for_each() < plan_.shortest_trial) {
      return fail(
          ErrorCode::kInvalidArgument, "a battery's gauge is slow, so scoring by it takes a budget of ",
          static_cast<int>(1.1 * plan_.shortest_trial * trials_left_ / kShareForTrials + soak_seconds_),
          " seconds");
    }

    LINNET_ASSIGN(const double rate, probe_prefill());
    LINNET_ASSIGN(const Contest::Candidate wide,
                  hold("prefill threads", prefill, prompt_for(trial_seconds(kQuick) * rate), kQuick));
    // Batches differ only on a prompt that fills the largest, however long that takes.
    Method whole_batch = kQuick;
    whole_batch.longest_trial = std::max(kQuick.longest_trial, wide.batch / rate);
    const bool has_time = kShareForTrials * seconds_for_each() >= wide.batch / rate;
    std::vector<Contest::Candidate> batches = {wide};
    for (size_t batch = wide.batch / 2; batches.size() < kBatches && batch >= kShortestPrompt; batch /= 2) {
      if (has_time) batches.push_back({wide.crew, batch});
    }
    trials_left_ -= kQuick.trials(kBatches) - kQuick.trials(batches.size());
    if (!has_time) tuning_.notes.emplace_back("There was too little time to compare batch sizes.");
    LINNET_ASSIGN(const Contest::Candidate batched, hold("batch", batches, wide.batch, whole_batch));
    LINNET_ASSIGN(const Contest::Candidate narrow, hold("decode threads", decode, 0, decode_method));
    if (tuning_.verdict() != Verdict::kInconclusive) {
      const Crew lean =
          decode.size() > 1 ? leanest_of(tuning_.contests.back(), plan_.usual.lean) : narrow.crew;
      tuning_.schedule = {wide.crew, narrow.crew, lean, batched.batch};
    }
    return std::move(tuning_);
  }

 private:
  static double seconds_to_soak(size_t candidates) {
    return kSoaked.trials(candidates) * (kSoaked.soak_seconds + kSoaked.longest_trial);
  }

  // On a phone, more threads win for a minute and then lose by half. Only hot trials may promote them.
  std::pair<std::vector<Contest::Candidate>, Method> plan_decode() {
    std::vector<Contest::Candidate> all = crews_after(plan_.usual.decode, plan_, SIZE_MAX);
    if (plan_.goal.workload == Goal::kBurst || !plan_.topology.is_uneven()) return {all, kQuick};
    const double needed = 1.1 * seconds_to_soak(all.size());
    if (plan_.seconds >= needed) return {all, kSoaked};
    tuning_.notes.push_back(
        concat("More decode threads than the default were not tried, since they must be measured "
               "hot. That takes a budget of ",
               static_cast<int>(needed) + 1, " seconds."));
    return {crews_after(plan_.usual.decode, plan_, plan_.usual.decode.threads), kQuick};
  }

  double seconds_for_each() {
    return (deadline_ - rig_.now() - soak_seconds_) / std::max<size_t>(trials_left_, 1);
  }

  double trial_seconds(const Method& method) {
    if (method.soak_seconds > 0) return method.longest_trial;
    return std::min(std::max(method.longest_trial, plan_.shortest_trial),
                    kShareForTrials * seconds_for_each());
  }

  // Tokens a second. The first run also brings the weights in.
  Result<double> probe_prefill() {
    const Contest::Candidate usual = {plan_.usual.prefill, plan_.usual.batch};
    LINNET_ASSIGN(Rig::Measurement probe, run_while_cool(rig_, usual, prompt_for(0), 0));
    if (rig_.now() + probe.seconds < deadline_) {
      LINNET_ASSIGN(probe, run_while_cool(rig_, usual, prompt_for(0), 0));
    }
    return probe.tokens / probe.seconds;
  }

  // The longest, up to a batch, within so many tokens.
  size_t prompt_for(double tokens) const {
    size_t prompt = std::min(kShortestPrompt, plan_.usual.batch);
    while (prompt < plan_.usual.batch && 2 * prompt <= tokens)
      prompt = std::min(2 * prompt, plan_.usual.batch);
    return prompt;
  }

  // Returns the winner, or the default.
  Result<Contest::Candidate> hold(std::string name, const std::vector<Contest::Candidate>& candidates,
                                  size_t prompt, const Method& method) {
    if (candidates.size() < 2) return candidates[0];
    Contest& contest = tuning_.contests.emplace_back(Contest{std::move(name), candidates});
    const double seconds = trial_seconds(method), cooling = std::max(0.0, seconds_for_each() - seconds);
    Referee referee = {rig_, plan_.goal, deadline_, method, prompt, seconds, 0.8 * cooling, contest};
    LINNET_TRY(referee.hold());
    trials_left_ -= std::min(trials_left_, method.trials(candidates.size()));
    return contest.winner();
  }

  Rig& rig_;
  const TuningPlan& plan_;
  const double deadline_;
  size_t trials_left_ = 0;  // Quick ones, at the most.
  double soak_seconds_ = 0;
  Tuning tuning_;
};

}  // namespace

Error no_energy_counter() {
  return fail(ErrorCode::kUnsupported,
              "scoring by energy needs RAPL counters that can be read, or a battery that is discharging");
}

Result<Rig::Measurement> run_while_cool(Rig& rig, const Contest::Candidate& candidate, size_t prompt,
                                        double seconds) {
  Result<Rig::Measurement> found = rig.run(candidate, prompt, seconds);
  return found.ok() && found->overheated ? too_hot() : found;
}

Status hold_contest(Rig& rig, const Goal& goal, size_t prompt, double seconds, Contest& contest) {
  const double each = seconds / static_cast<double>(kQuick.trials(contest.candidates.size()));
  const double trial = std::min(kQuick.longest_trial, kShareForTrials * each);
  return Referee{rig, goal, rig.now() + seconds, kQuick, prompt, trial, 0.8 * (each - trial), contest}.hold();
}

Result<Tuning> tune(Rig& rig, const TuningPlan& plan) {
  return Tuner(rig, plan).run();
}

Placement Tuning::placement() const {
  Placement best;
  std::array<double, kPhases.size()> gains{};
  for (const Qualification& one : qualifications) {
    if (!one.rejection.empty()) continue;
    const auto score = [&](size_t side) {
      return score_of(Contest::values(one.contest->confirmation, side));
    };
    if (score(1) / score(0) <= gains[one.phase]) continue;
    gains[one.phase] = score(1) / score(0);
    best[one.phase] = one.share;
  }
  return best;
}

Verdict Tuning::verdict() const {
  if (!std::ranges::all_of(contests, &Contest::hashes_agree)) return Verdict::kInconclusive;
  if (placement() != Placement()) return Verdict::kTuned;
  if (contests.empty()) return Verdict::kInconclusive;
  const auto some = [&](Verdict one) { return std::ranges::count(contests, one, &Contest::verdict) > 0; };
  return some(Verdict::kTuned)          ? Verdict::kTuned
         : some(Verdict::kInconclusive) ? Verdict::kInconclusive
                                        : Verdict::kDefaultIsBest;
}

Gates Tuning::gates() const {
  Gates worst;
  worst.fill(contests.empty() && placement() == Placement() ? Gate::kUnknown : Gate::kPass);
  for (const Contest& contest : contests) {
    if (contest.verdict() != verdict()) continue;
    std::ranges::transform(worst, contest.gates(), worst.begin(),
                           [](Gate a, Gate b) { return std::max(a, b); });
  }
  return worst;
}

}  // namespace linnet
