#include "compiler/import/source.h"

#include "base/json.h"
#include "compiler/import/source_file.h"
#include "format/signing.h"

namespace linnet {
namespace {

constexpr std::string_view kModel = "model.";

Result<Json> read_config(const Path& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    return fail(ErrorCode::kNotFound, folder.string(),
                " is not a folder; a source holds config.json and safetensors");
  }
  return read_json_file(folder / "config.json");
}

// A multimodal checkpoint keeps its text model under a longer name, and a bare one under none.
std::string text_prefix_of(const Checkpoint& checkpoint) {
  for (const char* prefix :
       {"model.language_model.", "language_model.model.", "model.text_model.", "language_model.", ""}) {
    if (checkpoint.shape(concat(prefix, "embed_tokens.weight"))) return prefix;
  }
  return std::string(kModel);
}

std::string shape_text(const std::vector<uint64_t>& shape) {
  std::string text;
  for (const uint64_t size : shape) text += concat(text.empty() ? "" : " by ", size);
  return text;
}

}  // namespace

Result<std::pair<Graph, TextFiles>> Source::read_small_files(const Path& folder) {
  LINNET_ASSIGN(const Json config, read_config(folder));
  LINNET_ASSIGN(Graph graph,
                within("config.json", build_graph(config, [](std::string_view) { return false; })));
  LINNET_ASSIGN(TextFiles text, import_text_files(folder, config));
  return std::pair(std::move(graph), std::move(text));
}

Result<Source> Source::open(const Path& folder) {
  LINNET_ASSIGN(const Json config, read_config(folder));
  const auto graph_with = [&](const HasTensor& has_tensor) {
    return within("config.json", build_graph(config, has_tensor));
  };
  LINNET_ASSIGN(Graph without_options, graph_with([](std::string_view) { return false; }));
  LINNET_ASSIGN(Checkpoint checkpoint, Checkpoint::open(folder));
  std::string prefix = text_prefix_of(checkpoint);
  Source source(std::move(checkpoint), std::move(prefix));
  LINNET_ASSIGN(source.graph_,
                graph_with([&](std::string_view name) { return source.stored_name(name).has_value(); }));
  LINNET_TRY(source.check_shapes());
  // As in transformers, a stored head that differs from the embedding wins over the flag that ties them.
  if (without_options.head_is_tied() && !source.graph_.head_is_tied()) {
    LINNET_ASSIGN(const bool copy, source.head_copies_embedding());
    if (copy) source.graph_ = std::move(without_options);
    LINNET_TRY(source.check_shapes());
  }
  LINNET_ASSIGN(source.text_, import_text_files(folder, config));
  source.text_.settings.trained_context = source.graph_.trained_context;
  source.text_.settings.context_is_limit = source.graph_.context_is_limit;
  return source;
}

std::optional<std::string> Source::stored_name(std::string_view name) const {
  const bool inner = name.starts_with(kModel);
  for (std::string stored : {inner ? concat(prefix_, name.substr(kModel.size())) : std::string(name),
                             concat("language_model.", name)}) {
    if (checkpoint_.shape(stored)) return stored;
  }
  return std::nullopt;
}

Status Source::check_shapes() {
  stored_names_.clear();
  for (const Tensor& tensor : plan().tensors) {
    const std::optional<std::string> name = stored_name(tensor.name);
    if (!name)
      return fail(ErrorCode::kMalformed, "the weights lack the tensor ", tensor.name,
                  ", which config.json calls for");
    const std::vector<uint64_t>& found = *checkpoint_.shape(*name);
    std::vector<uint64_t> expected = {tensor.rows, tensor.columns};
    if (tensor.rows == 1 && found.size() == 1) expected = {tensor.columns};
    if (found != expected) {
      return fail(ErrorCode::kMalformed, "the tensor ", *name, " is ", shape_text(found),
                  ", and config.json calls for ", shape_text(expected));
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
  return checkpoint_.read(stored_names_[id], first_row * plan().tensors[id].columns, into);
}

Result<std::vector<float>> Source::read_vector(TensorId id) const {
  std::vector<float> values(plan().tensors[id].columns);
  LINNET_TRY(read_rows(id, 0, values));
  return values;
}

}  // namespace linnet
