#include "compiler/planning/mix.h"

#include <algorithm>

#include "base/buffer.h"
#include "compiler/planning/tensor_pattern.h"
#include "format/envelope.h"

namespace linnet {
namespace {

using enum WeightType;

struct Preset {
  std::string_view name;
  WeightType layers, tables;
  std::optional<double> bits;  // What the type leaves of these goes to the tensors that need it most.
};

constexpr Preset kPresets[] = {{"q2", kQ2, kRows4, 2.3},     {"q3", kQ3, kRows4, 3.3},
                               {"q4", kQ4, kRows6, 4.3},     {"q5", kQ5, kRows6, 5.3},
                               {"q8", kQ8, kRows8},          {"f32", kF32, kRowsF32},
                               {"ternary", kTernary, kRows6}};

// A step up, and the share of a probe's error that it removes. The shares are from Gaussian weights.
struct Step {
  WeightType from, to;
  double gain;
};

constexpr Step kSteps[] = {{kQ2, kQ3, 0.715}, {kQ3, kQ4, 0.216},       {kQ4, kQ5, 0.051},
                           {kQ5, kQ8, 0.018}, {kRows4, kRows6, 0.915}, {kRows6, kRows8, 0.079}};

Result<Preset> preset_named(std::string_view name) {
  const auto* preset = std::ranges::find(kPresets, name, &Preset::name);
  if (preset != std::end(kPresets)) return *preset;
  return fail(ErrorCode::kInvalidArgument, "there is no weight type \"", name,
              "\"; choose q2, q3, q4, q5, q8, f32 or ternary");
}

bool is_layer_matrix(const Tensor& tensor) {
  return !tensor.coding().by_rows;
}
bool is_table(const Tensor& tensor) {
  return tensor.coding().by_rows && tensor.rows > 1;
}

int64_t stored_bytes(const Tensor& tensor, WeightType type) {
  return static_cast<int64_t>(
      round_up(coding_of(type).matrix_bytes(tensor.rows, tensor.columns), kCacheLine));
}

double weights_of(const Tensor& tensor) {
  return double{1} * tensor.rows * tensor.columns;
}

uint64_t vector_bytes(size_t length) {
  return coding_of(kRowsF32).matrix_bytes(1, length);
}

uint64_t cache_gain_bytes(const Plan& plan) {
  uint64_t bytes = 0;
  for (const Op& op : plan.ops) {
    if (const auto* attention = std::get_if<AttentionOp>(&op)) {
      const CacheShape& cache = plan.caches[attention->cache];
      bytes += 2 * vector_bytes(size_t{cache.heads} * cache.head_size);
    }
  }
  return bytes;
}

// What quantising adds to the graph's tensors: the caches' gains, a vector for each input, a gain and a mean
// for each table, and the head's screen and bias.
uint64_t added_bytes(const Plan& plan) {
  uint64_t bytes = cache_gain_bytes(plan);
  for (const Op& op : plan.ops) {
    if (const Input* input = input_of(op)) bytes += vector_bytes(plan.buffers[input->buffer].width);
    if (const auto* embed = std::get_if<EmbedOp>(&op))
      bytes += 2 * vector_bytes(plan.buffers[embed->out].width);
  }
  if (!plan.head_rows()) return bytes;
  const Tensor& head = plan.tensors[*plan.head_rows()];
  return bytes + stored_bytes(head, kScreen) + vector_bytes(head.rows) + vector_bytes(head.columns);
}

// A little under llama.cpp's Q4_0 file plus 2%: it has 4.5 bits a weight, and at least 6.5625 in the head.
uint64_t size_beside_q4_0(const Plan& plan, size_t other_bytes) {
  double bits =
      weights_of(plan.tensors[plan.head().table.rows]) * (plan.tensors[0].columns % 256 == 0 ? 2.0625 : 4);
  for (const Tensor& tensor : plan.tensors) bits += 4.5 * weights_of(tensor);
  return static_cast<uint64_t>(1.019 * bits / 8) + other_bytes;
}

}  // namespace

Mix uniform_mix(const Plan& graph, WeightType layers, WeightType tables) {
  Mix mix;
  for (const Tensor& tensor : graph.tensors)
    mix.push_back(is_layer_matrix(tensor) ? layers : is_table(tensor) ? tables : tensor.type);
  return mix;
}

Result<MixPlanner> MixPlanner::create(const Graph& graph, const CompileOptions& options, size_t other_bytes) {
  if (graph.plan.is_encoder() && (options.size || options.thorough)) {
    return fail(
        ErrorCode::kUnsupported,
        "a size and a thorough compile are judged on logits, which an embedding model lacks; give a type");
  }
  if (options.size && !options.weights.empty()) {
    return fail(ErrorCode::kInvalidArgument,
                "give a size or a weight type, not both: a size chooses the types");
  }
  const Plan& plan = graph.plan;
  LINNET_ASSIGN(const Preset preset, preset_named(options.size              ? "q2"
                                                  : options.weights.empty() ? graph.usual_weights
                                                                            : options.weights));
  MixPlanner planner(graph);
  planner.name_ = options.size || !options.tensors.empty() ? "mixed" : preset.name;
  planner.base_ = uniform_mix(plan, preset.layers, preset.tables);
  planner.size_ = options.size;
  planner.bits_ = preset.bits;
  for (size_t id = 0; id < plan.tensors.size() && preset.layers != kF32; ++id) {
    if (graph.places[id].role == Role::kControl) planner.pinned_[id] = kQ8;
  }
  for (const std::string& rule : options.tensors) LINNET_TRY(planner.pin(rule));

  planner.fixed_bytes_ = other_bytes + added_bytes(plan);
  if (preset.layers == kQ4 && !plan.is_encoder()) {
    planner.size_to_match_ = size_beside_q4_0(plan, other_bytes + cache_gain_bytes(plan));
    Mix smaller = planner.base_;
    smaller[plan.head().table.rows] = kRows4;  // With its screen, it then has the embedding's 6 bits.
    if (!graph.head_is_tied() && planner.file_bytes(planner.base_) > planner.size_to_match_ &&
        planner.file_bytes(smaller) <= planner.size_to_match_)
      planner.base_ = std::move(smaller);
  }
  if (const uint64_t least = planner.file_bytes(planner.with_pins(planner.base_));
      options.size && least > *options.size) {
    return fail(ErrorCode::kInvalidArgument, "this model cannot fit in ", format_bytes(*options.size),
                ": its smallest file is ", format_bytes(least), " (", least,
                " bytes). Choose a smaller model");
  }
  return planner;
}

Status MixPlanner::pin(std::string_view rule) {
  const size_t equals = rule.rfind('=');
  if (equals == std::string_view::npos)
    return fail(ErrorCode::kInvalidArgument, "the tensor rule \"", rule, "\" is not PATTERN=TYPE");
  const std::string_view pattern = rule.substr(0, equals);
  LINNET_ASSIGN(const Preset preset, preset_named(rule.substr(equals + 1)));
  const std::vector<Tensor>& tensors = graph_->plan.tensors;
  std::vector<TensorId> candidates;
  for (TensorId id = 0; id < tensors.size(); ++id) {
    if (is_layer_matrix(tensors[id]) || is_table(tensors[id])) candidates.push_back(id);
  }
  LINNET_ASSIGN(const auto matched, tensors_matching(*graph_, candidates, pattern));
  for (const TensorId id : matched) pinned_[id] = is_table(tensors[id]) ? preset.tables : preset.layers;
  return {};
}

Mix MixPlanner::with_pins(Mix mix) const {
  for (size_t id = 0; id < mix.size(); ++id) mix[id] = pinned_[id].value_or(mix[id]);
  return mix;
}

uint64_t MixPlanner::file_bytes(const Mix& mix) const {
  uint64_t bytes = fixed_bytes_;
  for (size_t id = 0; id < mix.size(); ++id) bytes += stored_bytes(graph_->plan.tensors[id], mix[id]);
  return sealed_bytes(bytes);
}

void MixPlanner::spend(Mix& mix, const Sensitivities& sensitivities, int64_t bytes) const {
  for (;;) {
    struct {
      double worth = 0;
      size_t id = 0;
      WeightType to = kF32;
      int64_t cost = 0;
    } best;
    for (size_t id = 0; id < mix.size(); ++id) {
      const Tensor& tensor = graph_->plan.tensors[id];
      const Step* step = std::ranges::find(kSteps, mix[id], &Step::from);
      if (step == std::end(kSteps) || (size_ ? pinned_[id].has_value() : is_table(tensor))) continue;
      const int64_t cost = stored_bytes(tensor, step->to) - stored_bytes(tensor, step->from);
      const double worth = sensitivities[id] * step->gain / static_cast<double>(std::max<int64_t>(cost, 1));
      if (cost <= bytes && worth > best.worth) best = {worth, id, step->to, cost};
    }
    if (best.worth == 0) return;
    mix[best.id] = best.to;
    bytes -= best.cost;
  }
}

int64_t MixPlanner::spare_bytes(const Mix& mix) const {
  // As body_bits_per_weight counts them: the matrices, and the gains that no norm would have needed.
  const Plan& plan = graph_->plan;
  double spare = 0;
  for (const Op& op : plan.ops) {
    const std::vector<TensorId> matrices = matrices_of(op);
    for (const TensorId id : matrices)
      spare += weights_of(plan.tensors[id]) * *bits_ / 8 - stored_bytes(plan.tensors[id], mix[id]);
    if (!matrices.empty() && !input_of(op)->norm_epsilon)
      spare -= sizeof(float) * plan.tensors[matrices[0]].padded_columns();
  }
  spare = std::min(spare, static_cast<double>(size_to_match_) - static_cast<double>(file_bytes(mix)));
  return static_cast<int64_t>(spare) - 1;
}

Mix MixPlanner::usual_mix() const {
  Mix mix = base_;
  // For their size, the value projections matter most in every model measured. They go up one step.
  for (size_t id = 0; bits_ && id < mix.size(); ++id) {
    if (graph_->places[id].role != Role::kValue) continue;
    mix[id] = std::ranges::find(kSteps, base_[id], &Step::from)->to;
    if (spare_bytes(mix) < 0) mix[id] = base_[id];
  }
  return with_pins(mix);
}

Mix MixPlanner::best_mix(const Sensitivities& sensitivities) const {
  if (size_) {
    Mix mix = with_pins(base_);
    const uint64_t manifest = sealed_bytes(*size_) - *size_;
    spend(mix, sensitivities,
          static_cast<int64_t>(std::min<uint64_t>(*size_ - file_bytes(mix), INT64_MAX) - manifest));
    return mix;
  }
  // Starting a step down lets a dull tensor pay for a delicate one.
  Mix mix = base_;
  if (spare_bytes(mix) < 0)
    return with_pins(mix);  // Narrow rows: their scales and padding alone pass the bits.
  for (size_t id = 0; id < mix.size(); ++id) {
    const Step* step = std::ranges::find(kSteps, mix[id], &Step::to);
    if (step != std::end(kSteps) && is_layer_matrix(graph_->plan.tensors[id])) mix[id] = step->from;
  }
  spend(mix, sensitivities, spare_bytes(mix));
  return with_pins(mix);
}

}  // namespace linnet
