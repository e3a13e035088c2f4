#pragma once

#include <memory>

#include "compiler/import/lora.h"
#include "compiler/import/text_files.h"
#include "compiler/import/weights.h"

namespace linnet {

// A model whose every tensor has been found and has the shape that its family expects.
class Source {
 public:
  // A folder in Hugging Face's layout or a GGUF file, with any adapter merged into it.
  static Result<Source> open(const Path& path, const Path& lora = {});
  // Makes all the checks that need no weights.
  static Result<std::pair<Graph, TextFiles>> read_small_files(const Path& path);
  // `config` is as config.json, and errors call it `config_name`.
  static Result<Source> create(const Json& config, std::string_view config_name,
                               std::unique_ptr<Weights> weights, TextFiles text);

  const Graph& graph() const { return graph_; }
  const Plan& plan() const { return graph_.plan; }
  const TextFiles& text() const { return text_; }
  uint64_t parameters() const;
  // Changes with the plan or with any weight.
  Result<std::string> fingerprint() const;

  // Whole rows of one of the graph's tensors. Thread-safe.
  Status read_rows(TensorId id, size_t first_row, std::span<float> into) const;
  Result<std::vector<float>> read_vector(TensorId id) const;
  // As Weights::blocks.
  std::optional<Weights::Blocks> blocks(TensorId id, size_t row) const;

 private:
  explicit Source(std::unique_ptr<Weights> weights) : weights_(std::move(weights)) {}
  // The weights' name for a tensor of the text model, or nothing.
  std::optional<std::string> stored_name(std::string_view name) const;
  Status check_shapes(std::string_view config_name);
  Result<bool> head_copies_embedding() const;

  std::unique_ptr<Weights> weights_;
  Graph graph_;
  TextFiles text_;
  Lora lora_;
  std::vector<std::string> stored_names_;  // For each tensor of the graph.
};

}  // namespace linnet
