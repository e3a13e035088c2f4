#include "compiler/import/lora.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/json.h"
#include "compiler/import/checkpoint.h"
#include "compiler/import/source_file.h"
#include "format/adapter.h"

namespace linnet {
namespace {

constexpr std::string_view kLoraConfig = "adapter_config.json", kLoraWeights = "adapter_model.safetensors";

Status check_lora_options(const Json& config) {
  LINNET_ASSIGN(const auto kind, member_or<std::string>(config, "peft_type", "LORA"));
  if (kind != "LORA")
    return fail(ErrorCode::kUnsupported, "the adapter type \"", kind, "\" is not supported");
  for (const char* key :
       {"use_dora", "use_qalora", "fan_in_fan_out", "layer_replication", "target_parameters",
        "alora_invocation_tokens", "trainable_token_indices", "arrow_config", "use_bdlora"}) {
    const Json* value = find_member(config, key);
    if (value && *value != false && !value->empty())
      return fail(ErrorCode::kUnsupported, "the option \"", key, "\" is not supported");
  }
  // The others change the base model's weights too.
  const Json* start = find_member(config, "init_lora_weights");
  if (!start || start->is_boolean() || *start == "gaussian" || *start == "eva" || *start == "orthogonal")
    return {};
  return fail(ErrorCode::kUnsupported, "\"init_lora_weights\" is ", dump_json(*start),
              ", which is not supported; save it as a plain LoRA");
}

Result<float> lora_scale(const Json& config, const std::string& module, size_t rank) {
  LINNET_ASSIGN(double alpha, member_or(config, "lora_alpha", 8.0));
  const Json* given = find_member(config, "alpha_pattern");
  const Json patterns = given ? *given : Json::object();
  for (const auto& [pattern, value] : patterns.items()) {
    std::string end = pattern.starts_with('^') ? "^." + pattern.substr(1) : '.' + pattern;
    std::erase(end, '\\');
    if (end.find_first_of("*+?|()[]{}$") != end.npos)
      return fail(ErrorCode::kUnsupported, "the alpha_pattern \"", pattern, "\" is not a plain name");
    if (!("^." + module).ends_with(end)) continue;
    LINNET_ASSIGN(alpha, within("alpha_pattern", json_as<double>(value)));
    break;
  }
  LINNET_ASSIGN(const bool stabilised, member_or(config, "use_rslora", false));
  return static_cast<float>(alpha / (stabilised ? std::sqrt(rank) : static_cast<double>(rank)));
}

class LoraReader {
 public:
  LoraReader(const Json& config, const Checkpoint& tensors) : config_(config), tensors_(tensors) {}

  // Nothing if the adapter leaves this matrix alone.
  Result<std::optional<LoraPair>> read(const Origin& origin, const Tensor& matrix) {
    for (const std::string& spelling : spellings_of(origin.name)) {
      const std::string module = spelling.substr(0, spelling.rfind('.'));
      for (const char* prefix : {"base_model.model.", ""}) {
        if (!tensors_.shape(concat(prefix, module, ".lora_A.weight"))) continue;
        LINNET_ASSIGN(LoraPair pair, read_pair(prefix + module, origin, matrix));
        LINNET_ASSIGN(pair.scale, within(kLoraConfig, lora_scale(config_, module, pair.rank)));
        return std::optional(std::move(pair));
      }
    }
    return std::optional<LoraPair>();
  }

  // What has one of these in its name cannot change the text model's answers.
  Status check_all_used(std::span<const std::string> idle) const {
    for (const std::string& name : tensors_.names()) {
      const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
      if (used_.contains(name) || std::ranges::any_of(idle, has)) continue;
      return fail(ErrorCode::kUnsupported, "its tensor ", name,
                  " is not a LoRA of a matrix in this model's layers",
                  has("embed") || has("lm_head") ? "; merge such an adapter with PEFT first" : "");
    }
    return used_.empty() ? fail(ErrorCode::kUnsupported, "it changes no matrix of the text model") : Status();
  }

 private:
  Result<LoraPair> read_pair(const std::string& module, const Origin& origin, const Tensor& matrix) {
    const std::string down = module + ".lora_A.weight", up = module + ".lora_B.weight";
    const std::vector<uint64_t>&down_shape = *tensors_.shape(down), *up_shape = tensors_.shape(up);
    if (!up_shape) return fail(ErrorCode::kMalformed, "it lacks the tensor ", up);
    const uint64_t rank = down_shape.empty() ? 0 : down_shape[0];
    if (down_shape != std::vector{rank, origin.shape[1]} || *up_shape != std::vector{origin.shape[0], rank}) {
      return fail(ErrorCode::kUnsupported, "it is for another model: ", module, " does not fit a matrix of ",
                  origin.shape[0], " by ", origin.shape[1]);
    }
    if (rank == 0 || rank > kMaxRank)
      return fail(ErrorCode::kLimit, module, " has the rank ", rank, ", outside 1 to ", kMaxRank);
    LoraPair pair = {rank, 1, std::vector<float>(rank * matrix.columns),
                     std::vector<float>(matrix.rows * rank)};
    LINNET_TRY(tensors_.read(down, 0, pair.down));
    for (size_t row = 0, count = 0; row < matrix.rows; row += count) {
      count = std::min(matrix.rows - row, origin.slice.run_from(row));
      LINNET_TRY(
          tensors_.read(up, origin.slice.stored_row(row) * rank, {&pair.up[row * rank], count * rank}));
    }
    used_.insert({down, up});
    return pair;
  }

  const Json& config_;
  const Checkpoint& tensors_;
  std::set<std::string> used_;
};

Result<Lora> read_pairs(const Json& config, const Checkpoint& tensors, const Graph& graph) {
  LoraReader reader(config, tensors);
  Lora lora;
  std::vector<std::string> idle = {"vision", "visual", "audio", "multi_modal"};
  size_t layer = 0;
  for (const Op& op : graph.plan.ops) {
    // A checkpoint may hold keys and values for a layer that reads another's.
    if (const auto* attention = std::get_if<AttentionOp>(&op); attention && !attention->keys) {
      for (const char* part : {"k", "v"})
        idle.push_back(concat("layers.", layer, ".self_attn.", part, "_proj."));
    }
    for (const TensorId id : matrices_of(op)) {
      layer = graph.places[id].layer;
      LINNET_ASSIGN(auto pair, reader.read(graph.origins[id], graph.plan.tensors[id]));
      if (pair) lora[id] = *std::move(pair);
    }
  }
  LINNET_TRY(reader.check_all_used(idle));
  return lora;
}

}  // namespace

Status refuse_to_overwrite_lora(const Path& folder, const Path& output) {
  if (folder.empty()) return {};
  LINNET_TRY(refuse_to_overwrite(folder / kLoraConfig, output));
  return refuse_to_overwrite(folder / kLoraWeights, output);
}

Result<Lora> read_lora(const Path& folder, const Graph& graph) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    return fail(ErrorCode::kNotFound, folder.string(), " is not a folder; an adapter holds ", kLoraConfig,
                " and ", kLoraWeights);
  }
  LINNET_ASSIGN(const Json config, read_json_file(folder / kLoraConfig));
  LINNET_TRY(within((folder / kLoraConfig).string(), check_lora_options(config)));
  LINNET_ASSIGN(const Checkpoint tensors, Checkpoint::open_file(folder / kLoraWeights));
  return within(concat("the adapter ", folder.string()), read_pairs(config, tensors, graph));
}

}  // namespace linnet
