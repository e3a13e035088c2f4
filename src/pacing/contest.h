#pragma once

#include <array>
#include <optional>
#include <vector>

#include "platform/affinity.h"

namespace linnet {

// Unknown is no pass.
enum class Gate { kPass, kUnknown, kFail };
enum GateName : size_t {
  kAllMeasured,
  kDefaultMeasured,
  kStableHeat,
  kNoOrderEffect,
  kLowVariation,
  kBetter
};
using Gates = std::array<Gate, 6>;

// The values are those of the C API.
enum class Verdict { kTuned, kDefaultIsBest, kInconclusive };

// Measurements of the candidates for one setting, and what they show. The first candidate is the default.
struct Contest {
  struct Candidate {
    Crew crew;
    size_t batch = 0;
    bool is_accelerated = false;
  };
  struct Trial {
    size_t candidate;
    double value;  // Tokens for a second or a joule.
    std::optional<double> celsius;
    uint64_t hash;
  };
  using Round = std::vector<Trial>;  // In the order in which they ran.

  std::string name;
  std::vector<Candidate> candidates;
  // The best of many looks better than it is. So it then meets the default alone, and only that counts.
  std::vector<Round> screening, confirmation;
  bool was_cut_short = false;

  static std::vector<double> values(const std::vector<Round>& rounds, size_t candidate);
  // The candidate other than the default with the best score in the screening.
  size_t challenger() const;
  bool needs_confirmation() const;
  Gates gates() const;
  bool hashes_agree() const;
  Verdict verdict() const;
  const Candidate& winner() const { return candidates[verdict() == Verdict::kTuned ? challenger() : 0]; }
};

// The mean less the deviation.
double score_of(const std::vector<double>& values);

}  // namespace linnet
