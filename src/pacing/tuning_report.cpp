#include "base/json.h"
#include "base/statistics.h"
#include "pacing/profile.h"

namespace linnet {
namespace {

const char* name_of(Verdict verdict) {
  constexpr std::array kNames = {"tuned", "default_is_best", "inconclusive"};
  return kNames[static_cast<size_t>(verdict)];
}

Json json_of(const Gates& gates) {
  constexpr std::array kNames = {"all_measured",    "default_measured", "temperature_stable",
                                 "no_order_effect", "low_variation",    "better_than_default"};
  constexpr std::array kOutcomes = {"pass", "unknown", "fail"};
  Json json;
  for (size_t gate = 0; gate < gates.size(); ++gate)
    json[kNames[gate]] = kOutcomes[static_cast<size_t>(gates[gate])];
  return json;
}

Json json_of(const Contest& contest) {
  Json candidates = Json::array(), trials = Json::array();
  for (const auto& [crew, batch, is_accelerated] : contest.candidates) {
    const std::vector<double> values = Contest::values(contest.screening, candidates.size());
    candidates.push_back({{"threads", crew.threads},
                          {"cpus", format_cpu_list(crew.cpus)},
                          {"batch", batch},
                          {"mean", mean(values)},
                          {"deviation", deviation(values)}});
  }
  for (const auto* rounds : {&contest.screening, &contest.confirmation}) {
    for (const Contest::Round& round : *rounds) {
      for (const auto& [candidate, value, celsius, hash] : round) {
        trials.push_back({{"candidate", candidate},
                          {"confirms", rounds == &contest.confirmation},
                          {"value", value},
                          {"celsius", celsius ? Json(*celsius) : Json()}});
      }
    }
  }
  return {{"name", contest.name},
          {"verdict", name_of(contest.verdict())},
          {"gates", json_of(contest.gates())},
          {"hashes_agree", contest.hashes_agree()},
          {"challenger", contest.challenger()},
          {"candidates", std::move(candidates)},
          {"trials", std::move(trials)}};
}

Json json_of(const Qualification& one) {
  return {{"backend", name_of(one.share.processor)},
          {"phase", kPhaseNames[one.phase]},
          {"layers", one.share.layers},
          {"passed", one.rejection.empty()},
          {"reason", one.rejection},
          {"kl", one.divergence ? Json(*one.divergence) : Json()},
          {"contest", one.contest ? json_of(*one.contest) : Json()}};
}

}  // namespace

Json Tuning::report() const {
  Json all = Json::array(), tried = Json::array();
  for (const Qualification& one : qualifications) tried.push_back(json_of(one));
  for (const Contest& contest : contests) all.push_back(json_of(contest));
  return {{"verdict", name_of(verdict())},
          {"gates", json_of(gates())},
          {"hashes_agree", std::ranges::all_of(contests, &Contest::hashes_agree)},
          {"settings", json_of(schedule)},
          {"placement", json_of(placement())},
          {"notes", notes},
          {"contests", std::move(all)},
          {"accelerators", std::move(tried)}};
}

}  // namespace linnet
