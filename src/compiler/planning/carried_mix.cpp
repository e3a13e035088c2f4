#include "compiler/planning/carried_mix.h"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/gguf/blocks.h"
#include "compiler/quantise/matrix.h"

namespace linnet {
namespace {

bool is_vector(const Tensor& tensor) {
  return tensor.coding().by_rows && tensor.rows == 1;
}

std::optional<BlockType> stored_type(const Source& source, TensorId id) {
  if (is_vector(source.plan().tensors[id])) return std::nullopt;
  const std::optional<Weights::Blocks> blocks = source.blocks(id, 0);
  return blocks ? block_type(blocks->type) : std::nullopt;
}

// llama.cpp leaves these as floats, since they are small and delicate.
bool stays_float(const Graph& graph, TensorId id) {
  return graph.places[id].role == Role::kControl || std::ranges::any_of(graph.plan.ops, [&](const Op& op) {
           const auto* embed = std::get_if<EmbedOp>(&op);
           return embed && embed->by_position && embed->table.rows == id;
         });
}

// "output.weight and 3 more"
std::string first_and_count(const Graph& graph, const std::vector<TensorId>& ids) {
  return graph.plan.tensors[ids[0]].name + (ids.size() > 1 ? concat(" and ", ids.size() - 1, " more") : "");
}

}  // namespace

bool is_quantised(const Source& source) {
  for (TensorId id = 0; id < source.plan().tensors.size(); ++id) {
    if (stored_type(source, id)) return true;
  }
  return false;
}

Result<CarriedMix> carried_mix(const Workshop& workshop, const CompileOptions& options) {
  const Graph& graph = workshop.source.graph();
  CarriedMix mix;
  std::vector<TensorId> widened, rounded;
  std::map<std::string, uint64_t> weights_by_type;
  for (TensorId id = 0; id < graph.plan.tensors.size(); ++id) {
    const Tensor& tensor = graph.plan.tensors[id];
    WeightType& type = mix.types.emplace_back(tensor.type);
    const std::optional<BlockType> stored = stored_type(workshop.source, id);
    if (!stored) {
      if (is_vector(tensor) || stays_float(graph, id)) continue;
      type = WeightType::kGgufQ80;
      rounded.push_back(id);
      continue;
    }
    weights_by_type[stored->name] += uint64_t{tensor.rows} * tensor.columns;
    type = *stored->carrier;
    if (!stored->is_ternary()) continue;
    LINNET_TRY(workshop.meter.proceed());
    LINNET_ASSIGN(const bool one_scale, are_ternary(workshop, std::array{id}));
    if (one_scale && !tensor.coding().by_rows) {
      type = WeightType::kTernary;
    } else {
      widened.push_back(id);
    }
  }

  std::vector<std::pair<std::string, uint64_t>> shares(weights_by_type.begin(), weights_by_type.end());
  std::ranges::sort(shares, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  for (const auto& share : shares) mix.name += (mix.name.empty() ? "GGUF " : "+") + share.first;
  if (!widened.empty() && options.note) {
    options.note(
        concat("widening ", first_and_count(graph, widened),
               " from ternary blocks to q4_0, which changes no value: the ternary type serves only layers "
               "with one scale for each row"));
  }
  if (!rounded.empty() && options.warn) {
    options.warn(
        concat("rounding ", first_and_count(graph, rounded),
               " to q8_0: a matrix that is stored as floats, has its columns reordered or has an adapter "
               "merged in cannot be carried over as it is"));
  }
  return mix;
}

}  // namespace linnet
