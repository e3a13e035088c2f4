#pragma once

#include "compiler/families/graph.h"
#include "compiler/import/checkpoint.h"
#include "compiler/import/text_files.h"

namespace linnet {

// A Hugging Face folder whose every tensor has been found and has the shape that its family expects.
class Source {
 public:
  static Result<Source> open(const Path& folder);
  // Makes all the checks that need no weights.
  static Result<std::pair<Graph, TextFiles>> read_small_files(const Path& folder);

  const Graph& graph() const { return graph_; }
  const Plan& plan() const { return graph_.plan; }
  const TextFiles& text() const { return text_; }
  uint64_t parameters() const;
  // Changes with the plan or with any weight.
  Result<std::string> fingerprint() const;

  // Whole rows of one of the graph's tensors. Thread-safe.
  Status read_rows(TensorId id, size_t first_row, std::span<float> into) const;
  Result<std::vector<float>> read_vector(TensorId id) const;

 private:
  Source(Checkpoint checkpoint, std::string prefix)
      : checkpoint_(std::move(checkpoint)), prefix_(std::move(prefix)) {}
  // The checkpoint's name for a tensor of the text model, or nothing.
  std::optional<std::string> stored_name(std::string_view name) const;
  Status check_shapes();
  Result<bool> head_copies_embedding() const;

  Checkpoint checkpoint_;
  std::string prefix_;  // What stands for "model." in this checkpoint.
  Graph graph_;
  TextFiles text_;
  std::vector<std::string> stored_names_;  // For each tensor of the graph.
};

}  // namespace linnet
