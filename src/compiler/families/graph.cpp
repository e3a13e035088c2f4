#include "compiler/families/graph.h"

#include "base/json.h"
#include "compiler/planning/memory_plan.h"
#include "format/plan_check.h"

namespace linnet {
namespace {

struct Family {
  std::string_view model_type;
  Result<Graph> (*build)(const Json&, const HasTensor&);
};

constexpr Family kFamilies[] = {{"llama", llama_graph}, {"mistral", mistral_graph}};

}  // namespace

TensorId Graph::add_tensor(std::string name, WeightType type, uint32_t rows, uint32_t columns, Place place) {
  plan.tensors.push_back({std::move(name), type, rows, columns});
  places.push_back(place);
  return plan.tensors.size() - 1;
}

Projection Graph::add_projection(const std::string& name, uint32_t rows, uint32_t columns, bool bias,
                                 Place place) {
  Projection projection = {add_tensor(name + ".weight", WeightType::kF32, rows, columns, place)};
  if (bias) projection.bias = add_vector(name + ".bias", rows);
  return projection;
}

BufferId Graph::add_buffer(uint32_t width) {
  plan.buffers.push_back({width});
  return plan.buffers.size() - 1;
}

bool Graph::head_is_tied() const {
  return std::get<EmbedOp>(plan.ops[0]).table.rows == plan.head().table.rows;
}

std::string Graph::gguf_name(TensorId id) const {
  constexpr const char* kNames[kRoles] = {"",         "attn_q", "attn_k",  "attn_v", "attn_output",
                                          "ffn_gate", "ffn_up", "ffn_down"};
  const auto [role, layer] = places[id];
  if (role != Role::kOther) return concat("blk.", layer, '.', kNames[static_cast<size_t>(role)], ".weight");
  return id == std::get<EmbedOp>(plan.ops[0]).table.rows ? "token_embd.weight" : "output.weight";
}

Result<uint32_t> size_member(const Json& config, std::string_view key, uint32_t fallback, size_t most) {
  LINNET_ASSIGN(const uint32_t size, member_or(config, key, fallback));
  if (size == 0 || size > most)
    return fail(ErrorCode::kLimit, '"', key, "\" is ", size, ", outside 1 to ", most);
  return size;
}

Result<Graph> build_graph(const Json& config, const HasTensor& has_tensor) {
  if (find_member(config, "quantization_config")) {
    return fail(ErrorCode::kUnsupported,
                "it has a \"quantization_config\"; compile the model's float weights instead");
  }
  const Json* nested = find_member(config, "text_config");
  Json text = nested && nested->is_object() ? *nested : config;
  if (const Json* tied = find_member(config, "tie_word_embeddings"); tied && *tied == true)
    text["tie_word_embeddings"] = true;
  LINNET_ASSIGN(const std::string model_type, member<std::string>(text, "model_type"));
  std::string known;
  for (const Family& family : kFamilies) {
    known += concat(known.empty() ? "" : ", ", family.model_type);
    if (family.model_type != model_type) continue;
    LINNET_ASSIGN(Graph graph, family.build(text, has_tensor));
    graph.family = model_type;
    place_buffers(graph.plan);
    LINNET_TRY(check_plan(graph.plan, UINT64_MAX));
    return graph;
  }
  return fail(ErrorCode::kUnsupported, "the model family \"", model_type,
              "\" is not supported; Linnet compiles: ", known);
}

}  // namespace linnet
