#include "simulated_phone.h"

#include <algorithm>
#include <cmath>

namespace linnet::testing {

Topology two_and_six() {
  return {{{1024, parse_cpu_list("6-7"), 2}, {380, parse_cpu_list("0-5"), 6}}, SIZE_MAX, 8};
}

std::optional<double> SimulatedPhone::celsius() {
  return has_sensor ? std::optional(15 + 30 * headroom_) : std::nullopt;
}

// `power` is the headroom that it would add in the end.
void SimulatedPhone::pass(double seconds, double power) {
  now_ += seconds;
  joules_ += seconds * (0.5 + 6 * power);
  if (heats) headroom_ += (0.45 + power - headroom_) * -std::expm1(-seconds / 150);
}

Status SimulatedPhone::rest(double seconds) {
  pass(seconds, 0);
  return {};
}

double SimulatedPhone::work(const Crew& crew, size_t tokens, bool is_prefill) {
  // The system gives threads the big cores first.
  const double big = std::min<size_t>(crew.threads, crew.cpus.none() ? 2 : crew.cpus[6] + crew.cpus[7]);
  const double little = crew.threads - big;
  const double prefill = (27.45 * big + 11.77 * little) * (big > 0 && little > 0 ? 0.65 : 1);
  const double decode = std::min(14.5, 5.7 * big + 2.4 * little);
  const double cool_rate = all_crews_are_alike ? 80 : is_prefill ? prefill : decode;
  const double start = now_;
  for (size_t token = 0; token < tokens; ++token) {
    const double clock = std::clamp(1 - 3.43 * (headroom_ - 0.85), 0.2, 1.0);
    pass(1 / (cool_rate * clock), (0.19 * big + 0.11 * little) * (0.3 + 0.7 * clock));
  }
  return now_ - start;
}

Result<Rig::Measurement> SimulatedPhone::run(const Contest::Candidate& candidate, size_t prompt,
                                             double seconds) {
  const size_t tokens = prompt > 0 ? prompt : 8;
  Measurement found = {.hash = prompt};
  const double joules = joules_;
  do {
    found.overheated = headroom_ >= 1;
    if (found.overheated) break;
    found.seconds += work(candidate.crew, tokens, prompt > 0);
    found.tokens += tokens;
  } while (found.seconds * (1 + tokens / found.tokens / 2) < seconds);
  found.joules = joules_ - joules;
  found.tokens *= std::exp(noise * std::normal_distribution()(random_));
  if (fault) fault(candidate, prompt, found);
  return found;
}

}  // namespace linnet::testing
