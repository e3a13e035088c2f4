#include "compiler/forecast.h"

#include "base/json.h"
#include "compiler/gguf/model.h"
#include "compiler/import/source_file.h"
#include "compiler/planning/mix.h"

namespace linnet {
namespace {

constexpr size_t kTokenizerBytesPerToken = 40;

Result<Graph> graph_described_by(const Path& file) {
  if (is_gguf_source(file)) {
    LINNET_ASSIGN(auto files, Source::read_small_files(file));
    return std::move(files.first);
  }
  LINNET_ASSIGN(const Json config, read_json_file(file));
  return within(file.filename().string(), build_graph(config));
}

Result<Forecast> forecast_graph(const Graph& graph, const std::string& weights) {
  const size_t other_bytes =
      2 * write_directory({.plan = graph.plan}).size() + graph.plan.vocabulary() * kTokenizerBytesPerToken;
  LINNET_ASSIGN(const MixPlanner planner, MixPlanner::create(graph, {.weights = weights}, other_bytes));
  const Mix mix = planner.usual_mix();
  Forecast forecast = {{graph.plan},
                       {.trained_context = graph.trained_context, .context_is_limit = graph.context_is_limit},
                       planner.file_bytes(mix)};
  Plan& plan = forecast.program.plan;
  uint64_t offset = 0;
  for (size_t id = 0; id < mix.size(); ++id) plan.tensors[id].type = mix[id];
  for (const Op& op : plan.ops) {
    for (const TensorId id : matrices_of(op))
      plan.tensors[id].offset = std::exchange(offset, offset + plan.tensors[id].bytes());
  }
  if (plan.is_encoder()) return forecast;
  Table& head = std::get<HeadOp>(plan.ops.back()).table;
  if (Tensor screen = plan.tensors[head.rows]; !screen.coding().is_float()) {
    screen.type = WeightType::kScreen;
    head.screen = plan.tensors.size();
    plan.tensors.push_back(std::move(screen));
  }
  return forecast;
}

}  // namespace

Result<Forecast> forecast_model(const Path& file, const std::string& weights) {
  LINNET_ASSIGN(const Graph graph, graph_described_by(file));
  return forecast_graph(graph, weights);
}

Result<Forecast> forecast_config(const Json& config, const std::string& weights) {
  LINNET_ASSIGN(const Graph graph, build_graph(config));
  return forecast_graph(graph, weights);
}

}  // namespace linnet
