#include "compiler/import/source.h"

#include <numeric>

#include "base/json.h"
#include "compiler/gguf/model.h"
#include "compiler/import/sentence_settings.h"
#include "compiler/import/source_file.h"
#include "compiler/import/ternary_weights.h"
#include "format/signing.h"
#include "kernels/kernels.h"

namespace linnet {
namespace {

Result<Json> read_config(const Path& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    return fail(ErrorCode::kNotFound, folder.string(),
                " is not a folder; a source is a GGUF file, or holds config.json and safetensors");
  }
  LINNET_ASSIGN(Json config, read_json_file(folder / "config.json"));
  if (const Result<Graph> graph = build_graph(config); graph.ok() && graph->plan.is_encoder())
    LINNET_TRY(add_sentence_settings(folder, config));
  return config;
}

Result<std::unique_ptr<Weights>> open_weights(const Path& folder, const Json& config) {
  LINNET_ASSIGN(Checkpoint checkpoint, Checkpoint::open(folder));
  // build_graph has refused every other kind.
  if (const Json* settings = find_member(config, "quantization_config"))
    return ternary_weights(std::move(checkpoint), *settings);
  return std::unique_ptr<Weights>(std::make_unique<Checkpoint>(std::move(checkpoint)));
}

Result<Source> open_folder(const Path& folder) {
  LINNET_ASSIGN(const Json config, read_config(folder));
  LINNET_TRY(within("config.json", build_graph(config)));
  LINNET_ASSIGN(auto weights, open_weights(folder, config));
  LINNET_ASSIGN(TextFiles text, import_text_files(folder, config));
  return Source::create(config, "config.json", std::move(weights), std::move(text));
}

void merge_rows(const LoraPair& pair, size_t first_row, size_t columns, std::span<float> rows) {
  static const auto scale_add = available_kernels().back().scale_add;  // Every tier's gives the same bits.
  for (size_t row = 0; row < rows.size() / columns; ++row) {
    for (size_t i = 0; i < pair.rank; ++i) {
      scale_add(&rows[row * columns], 1, bytes_of(std::span(pair.down).subspan(i * columns)).data(),
                pair.scale * pair.up[(first_row + row) * pair.rank + i], columns);
    }
  }
}

bool same_but_for_ones(std::vector<uint64_t> shape, std::vector<uint64_t> other) {
  std::erase(shape, 1);
  std::erase(other, 1);
  return shape == other;
}

std::string shape_text(const std::vector<uint64_t>& shape) {
  std::string text;
  for (const uint64_t size : shape) text += concat(text.empty() ? "" : " by ", size);
  return text;
}

}  // namespace

Result<std::pair<Graph, TextFiles>> Source::read_small_files(const Path& path) {
  if (is_gguf_source(path)) {
    LINNET_ASSIGN(Source source, open_gguf_model(path));
    return std::pair(std::move(source.graph_), std::move(source.text_));
  }
  LINNET_ASSIGN(const Json config, read_config(path));
  LINNET_ASSIGN(Graph graph, within("config.json", build_graph(config)));
  LINNET_ASSIGN(TextFiles text, import_text_files(path, config));
  return std::pair(std::move(graph), std::move(text));
}

Result<Source> Source::open(const Path& path, const Path& lora) {
  LINNET_ASSIGN(Source source, is_gguf_source(path) ? open_gguf_model(path) : open_folder(path));
  if (lora.empty()) return source;
  LINNET_ASSIGN(source.lora_, read_lora(lora, source.graph_));
  if (source.graph_.usual_weights == "ternary") source.graph_.usual_weights = Graph().usual_weights;
  return source;
}

Result<Source> Source::create(const Json& config, std::string_view config_name,
                              std::unique_ptr<Weights> weights, TextFiles text) {
  Source source(std::move(weights));
  const auto has_tensor = [&](std::string_view name) { return source.stored_name(name).has_value(); };
  LINNET_ASSIGN(Graph without_options, within(config_name, build_graph(config)));
  LINNET_ASSIGN(source.graph_, within(config_name, build_graph(config, has_tensor)));
  LINNET_TRY(source.check_shapes(config_name));
  // As in transformers, a stored head that differs from the embedding wins over the flag that ties them.
  if (without_options.head_is_tied() && !source.graph_.head_is_tied()) {
    LINNET_ASSIGN(const bool copy, source.head_copies_embedding());
    if (copy) source.graph_ = std::move(without_options);
    LINNET_TRY(source.check_shapes(config_name));
  }
  source.text_ = std::move(text);
  source.text_.settings.trained_context = source.graph_.trained_context;
  source.text_.settings.context_is_limit = source.graph_.context_is_limit;
  return source;
}

std::optional<std::string> Source::stored_name(std::string_view name) const {
  for (std::string& spelling : spellings_of(name)) {
    if (weights_->shape(spelling)) return std::move(spelling);
  }
  return std::nullopt;
}

Status Source::check_shapes(std::string_view config_name) {
  stored_names_.clear();
  for (const Origin& origin : graph_.origins) {
    const std::optional<std::string> name = stored_name(origin.name);
    if (!name) {
      return fail(ErrorCode::kMalformed, "the weights lack the tensor ", origin.name, ", which ", config_name,
                  " calls for");
    }
    const std::vector<uint64_t>& found = *weights_->shape(*name);
    if (!same_but_for_ones(found, origin.shape)) {
      return fail(ErrorCode::kMalformed, "the tensor ", *name, " is ", shape_text(found), ", and ",
                  config_name, " calls for ", shape_text(origin.shape));
    }
    stored_names_.push_back(*name);
  }
  return {};
}

Result<bool> Source::head_copies_embedding() const {
  const TensorId head = plan().head().table.rows, embedding = std::get<EmbedOp>(plan().ops[0]).table.rows;
  std::vector<float> one(plan().tensors[head].columns), other(one.size());
  for (size_t row = 0; row < plan().vocabulary(); ++row) {
    LINNET_TRY(read_rows(head, row, one));
    LINNET_TRY(read_rows(embedding, row, other));
    if (one != other) return false;
  }
  return true;
}

uint64_t Source::parameters() const {
  uint64_t count = 0;
  for (const Tensor& tensor : plan().tensors) count += uint64_t{tensor.rows} * tensor.columns;
  return count;
}

Result<std::string> Source::fingerprint() const {
  constexpr size_t kRowsAtOnce = 256;
  Digest digest = digest_of({bytes_of(write_directory({.plan = plan()}))});
  std::vector<float> values;
  for (TensorId id = 0; id < plan().tensors.size(); ++id) {
    const Tensor& tensor = plan().tensors[id];
    for (size_t first = 0; first < tensor.rows; first += kRowsAtOnce) {
      values.resize(std::min(kRowsAtOnce, tensor.rows - first) * tensor.columns);
      LINNET_TRY(read_rows(id, first, values));
      digest = digest_of({digest, bytes_of(std::span(values))});
    }
  }
  return to_hex(digest);
}

Status Source::read_rows(TensorId id, size_t first_row, std::span<float> into) const {
  const Origin& origin = graph_.origins[id];
  const Tensor& tensor = plan().tensors[id];
  if (tensor.rows == 1 && tensor.coding().by_rows) {
    std::vector<float> whole(
        std::reduce(origin.shape.begin(), origin.shape.end(), size_t{1}, std::multiplies()));
    LINNET_TRY(weights_->read(stored_names_[id], 0, whole));
    for (size_t i = 0; i < into.size(); ++i)
      into[i] = (whole[origin.stored_element(i)] + origin.offset) * origin.factor;
    return {};
  }
  const size_t rows = into.size() / tensor.columns;
  for (size_t row = 0, count = 0; row < rows; row += count) {
    count = std::min(rows - row, origin.slice.run_from(first_row + row));
    LINNET_TRY(weights_->read(stored_names_[id], origin.slice.stored_row(first_row + row) * tensor.columns,
                              into.subspan(row * tensor.columns, count * tensor.columns)));
  }
  if (const auto pair = lora_.find(id); pair != lora_.end())
    merge_rows(pair->second, first_row, tensor.columns, into);
  return {};
}

std::optional<Weights::Blocks> Source::blocks(TensorId id, size_t row) const {
  if (lora_.contains(id)) return std::nullopt;
  return weights_->blocks(stored_names_[id], graph_.origins[id].slice.stored_row(row));
}

Result<std::vector<float>> Source::read_vector(TensorId id) const {
  std::vector<float> values(plan().tensors[id].columns);
  LINNET_TRY(read_rows(id, 0, values));
  return values;
}

}  // namespace linnet
