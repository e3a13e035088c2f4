#include "compiler/compile_adapter.h"

#include <cmath>

#include "base/buffer.h"
#include "base/half.h"
#include "base/json.h"
#include "compiler/gguf/model.h"
#include "compiler/import/source_file.h"
#include "format/envelope.h"

namespace linnet {
namespace {

Result<Graph> graph_of_source(const Path& source) {
  if (is_gguf_source(source)) {
    LINNET_ASSIGN(const Source opened, open_gguf_model(source));
    return opened.graph();
  }
  LINNET_ASSIGN(const Json config, read_json_file(source / "config.json"));
  return within("config.json", build_graph(config));
}

Status check_adapter_options(const CompileOptions& options) {
  if (options.lora.empty()) return fail(ErrorCode::kInvalidArgument, "no adapter was given to compile");
  if (!options.weights.empty() || options.size || !options.tensors.empty() || options.thorough ||
      !options.calibration.empty() || !options.imatrix.empty())
    return fail(ErrorCode::kInvalidArgument,
                "an adapter is kept as f16, so it takes no option for quantising");
  for (const Path& input :
       {options.source, options.source / "config.json", options.source / "model.safetensors"})
    LINNET_TRY(refuse_to_overwrite(input, options.output));
  return refuse_to_overwrite_lora(options.lora, options.output);
}

// A matrix, transposed and padded, as f16 times a power of two that keeps its values far from f16's limits.
struct Halves {
  std::vector<uint16_t> values;
  float scale;
};

Halves transposed_halves(std::span<const float> matrix, size_t columns) {
  const size_t rows = matrix.size() / columns, stride = round_up(rows, kPanelRows);
  int exponent = 0;
  std::frexp(std::max(std::ranges::max(matrix), -std::ranges::min(matrix)), &exponent);
  Halves halves = {std::vector<uint16_t>(columns * stride), std::ldexp(1.0f, exponent)};
  for (size_t i = 0; i < matrix.size(); ++i)
    halves.values[i % columns * stride + i / columns] = float_to_half(matrix[i] / halves.scale);
  return halves;
}

std::string last_name_of(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).filename().string();
}

}  // namespace

Status compile_adapter(const CompileOptions& options, const SigningKey& key) {
  LINNET_TRY(check_adapter_options(options));
  LINNET_ASSIGN(const Graph graph, graph_of_source(options.source));
  if (graph.plan.is_encoder())
    return fail(ErrorCode::kUnsupported, "an embedding model takes an adapter only by merging");
  LINNET_ASSIGN(const Lora lora, read_lora(options.lora, graph));
  LINNET_ASSIGN(AtomicFile out, AtomicFile::create(options.output));
  uint64_t end = kHeaderBytes;
  const auto append = [&](Bytes bytes) -> Result<uint64_t> {
    const uint64_t offset = round_up(end, kCacheLine);
    LINNET_TRY(out.file().write_at(offset, bytes));
    end = offset + bytes.size();
    return offset;
  };

  Directory directory = {
      .provenance = {.name = last_name_of(options.lora),
                     .family = graph.family,
                     .source = options.hub_name.empty() ? last_name_of(options.source) : options.hub_name,
                     .weights = "f16",
                     .layers = graph.layers}};
  std::vector<AdapterPair>& pairs = directory.adapter.emplace();
  for (const auto& [id, pair] : lora) {
    LINNET_TRY(report(options.progress, {"compiling", pairs.size(), lora.size()}));
    const Tensor& matrix = graph.plan.tensors[id];
    const Halves down = transposed_halves(pair.down, matrix.columns),
                 up = transposed_halves(pair.up, pair.rank);
    AdapterPair& stored =
        pairs.emplace_back(AdapterPair{matrix.name, matrix.rows, matrix.columns,
                                       static_cast<uint32_t>(pair.rank), pair.scale * down.scale * up.scale});
    if (!std::isfinite(stored.scale))
      return fail(ErrorCode::kNumerical, "the adapter's change to ", matrix.name, " is too large");
    LINNET_ASSIGN(stored.down, append(bytes_of(std::span(down.values))));
    LINNET_ASSIGN(stored.up, append(bytes_of(std::span(up.values))));
    directory.provenance.parameters += pair.down.size() + pair.up.size();
  }
  const std::string text = write_directory(directory);
  LINNET_ASSIGN(const uint64_t offset, append(bytes_of(text)));
  ThreadPool pool(1);
  LINNET_TRY(seal_envelope(out.file(), {offset, text.size()}, key, pool));
  LINNET_TRY(report(options.progress, {"compiling", lora.size(), lora.size()}));
  return out.commit();
}

}  // namespace linnet
