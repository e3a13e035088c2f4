#pragma once

#include "compiler/compile.h"
#include "compiler/variant.h"

namespace linnet {

// Makes the variants that the options call for, and keeps the one that does best on held-out text.
class Search {
 public:
  // Reads and checks the calibration files. All three arguments must outlive the search.
  static Result<Search> prepare(const Source& source, const CompileOptions& options,
                                const MixPlanner& planner);

  // For the Meter.
  uint64_t cost() const;
  // Of all that the saved progress depends on but the types, which each variant's pieces are named by.
  Result<Digest> fingerprint(const Engine& engine) const;

  struct Outcome {
    Variant variant;
    std::optional<Quality> quality;  // An encoder is not judged.
  };
  Result<Outcome> run(const Workshop& workshop) const;

 private:
  struct Costs {
    uint64_t reference, quick, sensitivity, second, judging;
  };

  Search(const Source& source, const CompileOptions& options, const MixPlanner& planner)
      : source_(source), options_(options), planner_(planner) {}
  bool measures() const { return options_.size || (options_.thorough && planner_.has_choices()); }
  Costs costs() const;
  Calibration calibration(bool thorough) const;
  Result<std::vector<Variant>> make_candidates(const Workshop& workshop) const;

  const Source& source_;
  const CompileOptions& options_;
  const MixPlanner& planner_;
  std::vector<Sample> samples_, held_out_;
  std::optional<ImportanceMatrix> imatrix_;
};

}  // namespace linnet
