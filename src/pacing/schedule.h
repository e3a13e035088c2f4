#pragma once

#include "platform/topology.h"

namespace linnet {

// Who does a session's work. No choice here changes a result.
struct Schedule {
  Crew prefill, decode;
  Crew lean;         // For decode when it is warm: without the threads that buy little.
  size_t batch = 0;  // The most tokens in a pass. 0: the session's own.

  // Prefill is bound by arithmetic, and takes every CPU. Decode is bound by memory: more threads than fast
  // cores add heat and little else.
  static Schedule usual_for(const Topology& topology);
  // What is worth measuring, with no repeats.
  static std::vector<Crew> crews_for(const Topology& topology);
  // The most threads that any of these could have, even once more CPUs are allowed.
  static size_t most_threads(const Topology& topology);

  bool operator==(const Schedule&) const = default;
};

// "2 threads on CPUs 6-7".
std::string describe(const Crew& crew);

}  // namespace linnet
