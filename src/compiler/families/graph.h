#pragma once

#include "base/json_fwd.h"
#include "format/plan.h"

namespace linnet {

// What a matrix does in its layer, whatever its family calls it.
enum class Role { kOther, kQuery, kKey, kValue, kAttentionOut, kGate, kUp, kDown };
inline constexpr size_t kRoles = 8;

// A model as its family describes it: a plan over the source's own float tensors, by name.
struct Graph {
  struct Place {
    Role role = Role::kOther;
    size_t layer = 0;
  };

  Plan plan;
  std::vector<Place> places;  // For each tensor.
  std::string family;
  uint32_t trained_context = 0;
  bool context_is_limit = false;

  TensorId add_tensor(std::string name, WeightType type, uint32_t rows, uint32_t columns, Place place);
  TensorId add_vector(std::string name, uint32_t length) {
    return add_tensor(std::move(name), WeightType::kRowsF32, 1, length, {});
  }
  // NAME.weight and, if wanted, NAME.bias.
  Projection add_projection(const std::string& name, uint32_t rows, uint32_t columns, bool bias, Place place);
  BufferId add_buffer(uint32_t width);

  bool head_is_tied() const;
  // What llama.cpp calls a matrix or a table.
  std::string gguf_name(TensorId id) const;
};

// Asks the checkpoint for a tensor by the name that a text-only model of the family gives it.
using HasTensor = std::function<bool(std::string_view name)>;

// Picks the family from config.json, whose text model may be nested in "text_config".
Result<Graph> build_graph(const Json& config, const HasTensor& has_tensor);

// A size from a configuration: at least 1 and at most `most`.
Result<uint32_t> size_member(const Json& config, std::string_view key, uint32_t fallback, size_t most);

// One for each family. `config` is the text model's.
Result<Graph> llama_graph(const Json& config, const HasTensor& has_tensor);
Result<Graph> mistral_graph(const Json& config, const HasTensor& has_tensor);

}  // namespace linnet
