#include "pacing/contest.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/statistics.h"

namespace linnet {
namespace {

constexpr double kLeastGain = 1.03, kMostVariation = 0.10;
constexpr double kMostDegreesOfDrift = 3, kMostDriftOfRate = 0.05, kMostOrderEffect = 0.03;
// Standard errors. With 8 pairs, chance passes this about once in 50.
constexpr double kSure = 2.5;

Gate gate_of(bool passes) {
  return passes ? Gate::kPass : Gate::kFail;
}

// The rounds in which both the default and one other ran.
struct Duel {
  Duel(const std::vector<Contest::Round>& rounds, size_t challenger) {
    for (const Contest::Round& round : rounds) {
      const auto usual = std::ranges::find(round, size_t{0}, &Contest::Trial::candidate);
      const auto other = std::ranges::find(round, challenger, &Contest::Trial::candidate);
      if (usual == round.end() || other == round.end()) continue;
      gains.push_back(std::log(other->value / usual->value));
      gains_by_order[other < usual].push_back(gains.back());
      paces.push_back(std::log(other->value * usual->value) / 2);
      if (usual->celsius && other->celsius) degrees.push_back((*usual->celsius + *other->celsius) / 2);
      has_sensor |= usual->celsius || other->celsius;
    }
  }

  static double drift(std::span<const double> values) {
    return std::abs(mean(values.first(values.size() / 2)) - mean(values.last(values.size() / 2)));
  }

  Gate stable_heat() const {
    if (!has_sensor) return gate_of(drift(paces) <= kMostDriftOfRate);
    return degrees.size() < gains.size() ? Gate::kUnknown : gate_of(drift(degrees) <= kMostDegreesOfDrift);
  }

  Gate no_order_effect() const {
    const auto& [second, first] = gains_by_order;
    if (first.empty() || second.empty()) return Gate::kUnknown;
    const double difference = std::abs(mean(first) - mean(second));
    const double error =
        std::hypot(deviation(first) / std::sqrt(first.size()), deviation(second) / std::sqrt(second.size()));
    return gate_of(difference / 2 <= kMostOrderEffect || difference <= kSure * error);
  }

  bool is_surely_better() const {
    return mean(gains) - kSure * deviation(gains) / std::sqrt(gains.size()) >= std::log(kLeastGain);
  }

  std::vector<double> gains, paces, degrees;  // The first two are logarithms.
  std::array<std::vector<double>, 2> gains_by_order;
  bool has_sensor = false;
};

}  // namespace

double score_of(const std::vector<double>& values) {
  return mean(values) - deviation(values);
}

std::vector<double> Contest::values(const std::vector<Round>& rounds, size_t candidate) {
  std::vector<double> found;
  for (const Round& round : rounds) {
    for (const Trial& trial : round) {
      if (trial.candidate == candidate) found.push_back(trial.value);
    }
  }
  return found;
}

size_t Contest::challenger() const {
  size_t best = 1;
  for (size_t other = 2; other < candidates.size(); ++other) {
    if (score_of(values(screening, other)) > score_of(values(screening, best))) best = other;
  }
  return best;
}

bool Contest::needs_confirmation() const {
  return score_of(values(screening, challenger())) >= kLeastGain * score_of(values(screening, 0));
}

Gates Contest::gates() const {
  const std::vector<Round>& rounds = confirmation.empty() ? screening : confirmation;
  const std::vector<double> usual = values(rounds, 0), other = values(rounds, challenger());
  Gates gates;
  gates.fill(Gate::kUnknown);
  gates[kAllMeasured] = gate_of(!was_cut_short);
  gates[kDefaultMeasured] = gate_of(usual.size() >= 2);
  const Duel duel(rounds, challenger());
  if (duel.gains.size() < 2) return gates;
  const bool leads = score_of(other) >= kLeastGain * score_of(usual);
  gates[kStableHeat] = duel.stable_heat();
  gates[kNoOrderEffect] = duel.no_order_effect();
  gates[kLowVariation] = gate_of(variation(leads ? other : usual) < kMostVariation);
  if (!leads || (!confirmation.empty() && duel.is_surely_better())) gates[kBetter] = gate_of(leads);
  return gates;
}

bool Contest::hashes_agree() const {
  std::optional<uint64_t> first;
  for (const std::vector<Round>* rounds : {&screening, &confirmation}) {
    for (const Round& round : *rounds) {
      for (const Trial& trial : round) {
        if (first.value_or(trial.hash) != trial.hash) return false;
        first = trial.hash;
      }
    }
  }
  return true;
}

Verdict Contest::verdict() const {
  const Gates all = gates();
  const auto passes = [](Gate gate) { return gate == Gate::kPass; };
  // Heat and noise cannot have hidden a winner that lost every round, in both orders.
  const std::vector<double> gains = Duel(screening, challenger()).gains;
  const bool always_lost = std::ranges::all_of(gains, [](double gain) { return gain < 0; });
  const auto needed =
      std::span(all).first(always_lost && all[kBetter] == Gate::kFail ? kStableHeat : kBetter);
  if (!hashes_agree() || !std::ranges::all_of(needed, passes) || all[kBetter] == Gate::kUnknown)
    return Verdict::kInconclusive;
  return passes(all[kBetter]) ? Verdict::kTuned : Verdict::kDefaultIsBest;
}

}  // namespace linnet
