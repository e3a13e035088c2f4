#pragma once

#include "base/json_fwd.h"
#include "pacing/contest.h"
#include "pacing/placement.h"
#include "pacing/schedule.h"

namespace linnet {

// What settings are for. The values are those of the C API.
struct Goal {
  enum Workload { kSustained, kBurst };
  enum Scoring { kSpeed, kEnergy };

  Workload workload = kSustained;
  Scoring scoring = kSpeed;
};

// A model on a device, to be measured. Times are in seconds. Any error ends the tuning.
class Rig {
 public:
  struct Measurement {
    double tokens = 0, seconds = 0;
    std::optional<double> joules;
    uint64_t hash = 0;        // Of the output, which is the same for the same work.
    bool overheated = false;  // It stopped early, perhaps with no tokens, as work must when heat is critical.
  };

  virtual ~Rig() = default;

  virtual double now() = 0;
  virtual std::optional<double> celsius() = 0;
  virtual Status rest(double seconds) = 0;
  // Reads a prompt of so many tokens, or decodes if that is 0: once, and then again while there is time.
  virtual Result<Measurement> run(const Contest::Candidate& candidate, size_t prompt, double seconds) = 0;
};

struct TuningPlan {
  const Topology& topology;
  Schedule usual;  // With its batch.
  Goal goal;
  double seconds;
  double shortest_trial = 0;  // For a meter that changes seldom.
};

// How some layers of one phase did on an accelerator.
struct Qualification {
  Phase phase;
  Share share;
  std::string rejection;  // Empty if it passed.
  std::optional<double> divergence;
  std::optional<Contest> contest;  // Against the CPU.
};

struct Tuning {
  std::vector<Contest> contests;
  Schedule schedule;  // The usual one, but for what has won.
  std::vector<std::string> notes;
  std::vector<Qualification> qualifications;

  // For each phase, what gained the most of all that passed.
  Placement placement() const;
  Verdict verdict() const;
  // The worst of each, among the contests that gave the verdict.
  Gates gates() const;
  Json report() const;
};

Error no_energy_counter();
Result<Rig::Measurement> run_while_cool(Rig& rig, const Contest::Candidate& candidate, size_t prompt,
                                        double seconds);
// Measures its candidates, in about `seconds`.
Status hold_contest(Rig& rig, const Goal& goal, size_t prompt, double seconds, Contest& contest);
Result<Tuning> tune(Rig& rig, const TuningPlan& plan);

}  // namespace linnet
