#pragma once

#include "compiler/compile.h"
#include "compiler/import/source.h"

namespace linnet {

// The type of each of the graph's tensors. A quantised head also gets a screen.
using Mix = std::vector<WeightType>;

Mix uniform_mix(const Plan& graph, WeightType layers, WeightType tables);

// For each of the graph's tensors, the KL that it alone adds when it has the type that probe_mix gives it.
using Sensitivities = std::vector<double>;
inline Mix probe_mix(const Plan& graph) {
  return uniform_mix(graph, WeightType::kQ2, WeightType::kRows4);
}

// Turns what the user asked for into types.
class MixPlanner {
 public:
  // Refuses an unknown type, a pattern that matches nothing, and a size that cannot be met.
  // `other_bytes` is what the file holds besides its tensors. The graph must outlive the planner.
  static Result<MixPlanner> create(const Graph& graph, const CompileOptions& options, size_t other_bytes);

  // As Provenance::weights.
  const std::string& name() const { return name_; }
  // Whether measured sensitivities could change the mix.
  bool has_choices() const { return size_ || bits_; }

  // Without a size: the mix that needs no measuring.
  Mix usual_mix() const;
  // The mix with the least expected KL within the size, or within the bits that its type allows.
  Mix best_mix(const Sensitivities& sensitivities) const;
  // Never less than the real file's.
  uint64_t file_bytes(const Mix& mix) const;

 private:
  explicit MixPlanner(const Graph& graph) : graph_(&graph), pinned_(graph.plan.tensors.size()) {}

  Status pin(std::string_view rule);
  Mix with_pins(Mix mix) const;
  // Raises, a step at a time, whichever tensor gains most for its bytes, while there are bytes to spend.
  void spend(Mix& mix, const Sensitivities& sensitivities, int64_t bytes) const;
  // What is left of bits_ and of size_to_match_.
  int64_t spare_bytes(const Mix& mix) const;

  const Graph* graph_;
  std::string name_;
  Mix base_;
  std::vector<std::optional<WeightType>> pinned_;
  std::optional<uint64_t> size_;         // Of the whole file, as the user asked.
  std::optional<double> bits_;           // The most for each weight of the layers, before any pins.
  uint64_t size_to_match_ = UINT64_MAX;  // Of the file that this type is meant to replace.
  uint64_t fixed_bytes_ = 0;             // Of all but the matrices and tables.
};

}  // namespace linnet
