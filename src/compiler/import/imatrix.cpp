#include "compiler/import/imatrix.h"

#include <algorithm>
#include <cmath>

#include "compiler/gguf/header.h"
#include "compiler/gguf/layout.h"
#include "compiler/import/source_file.h"
#include "platform/mapping.h"

namespace linnet {
namespace {

// The sums of squares of a matrix's input, as f32, and how many times they were added to.
struct Entry {
  Bytes sums;
  float count;
};
using Entries = std::map<std::string, Entry>;

Result<Entries> gguf_entries(Bytes file) {
  constexpr std::string_view kSums = ".in_sum2";
  LINNET_ASSIGN(const GgufHeader header, GgufHeader::read(file));
  const auto& tensors = header.tensors;
  Entries entries;
  for (const auto& [name, sums] : tensors) {
    if (!name.ends_with(kSums)) continue;
    const std::string matrix(name.substr(0, name.size() - kSums.size()));
    const auto counts = tensors.find(matrix + ".counts");
    if (counts == tensors.end() || counts->second.type != 0 || sums.type != 0) {
      return fail(ErrorCode::kMalformed, "its entry for ", matrix, " is not float sums and counts");
    }
    LINNET_ASSIGN(entries[matrix].sums, FieldReader(sums.data).take(sums.shape.back(), sizeof(float)));
    LINNET_ASSIGN(entries[matrix].count, FieldReader(counts->second.data).number<float>());
  }
  if (entries.empty()) return fail(ErrorCode::kMalformed, "this GGUF file holds no importance matrix");
  return entries;
}

Result<Entries> older_entries(Bytes file) {
  FieldReader reader(file);
  LINNET_ASSIGN(const uint32_t count, reader.number<uint32_t>());
  Entries entries;
  for (uint32_t i = 0; i < count; ++i) {
    LINNET_ASSIGN(const std::string_view name, reader.text<uint32_t>());
    LINNET_ASSIGN(const uint32_t calls, reader.number<uint32_t>());
    LINNET_ASSIGN(const uint32_t columns, reader.number<uint32_t>());
    LINNET_ASSIGN(const Bytes sums, reader.take(columns, sizeof(float)));
    entries[std::string(name)] = {sums, static_cast<float>(std::max(calls, 1u))};
  }
  return entries;
}

Result<ImportanceMatrix> match(Bytes file, const Graph& graph) {
  const bool gguf = text_of(file).starts_with("GGUF");
  const Result<Entries> entries = gguf ? gguf_entries(file) : older_entries(file);
  if (!entries.ok() && !gguf)
    return fail(ErrorCode::kMalformed, "it is cut short, or is no importance matrix from llama-imatrix");
  LINNET_TRY(entries);
  const size_t layers = graph.layers;
  const std::string next_layer = concat("blk.", layers, '.');
  if (std::ranges::any_of(*entries, [&](const auto& entry) { return entry.first.starts_with(next_layer); }))
    return fail(ErrorCode::kInvalidArgument, "it is for a model with more than this one's ", layers,
                " layers");
  ImportanceMatrix matrix;
  for (size_t index = 0; index < graph.plan.ops.size(); ++index) {
    const std::vector<TensorId> matrices = matrices_of(graph.plan.ops[index]);
    if (matrices.empty()) continue;
    const GgufLayout layout = gguf_layout(graph, graph.origins[matrices[0]]);
    const std::string& name = layout.name;
    auto found = entries->find(name);
    if (const auto fusion = gguf_fusion(name); fusion && found == entries->end())
      found = entries->find(fusion->name);
    if (found == entries->end())
      return fail(ErrorCode::kInvalidArgument, "it has no entry for ", name, "; is it for another model?");
    const auto& [sums, count] = found->second;
    const size_t columns = graph.plan.tensors[matrices[0]].columns;
    if (sums.size() != columns * sizeof(float)) {
      return fail(ErrorCode::kInvalidArgument, "it has ", sums.size() / sizeof(float), " columns for ", name,
                  ", and this model has ", columns);
    }
    for (size_t i = 0; i < columns; ++i) {
      const float square =
          matrix[index].emplace_back(load<float>(&sums[sizeof(float) * layout.columns.stored(i)]) / count);
      if (!(square >= 0) || std::isinf(square))
        return fail(ErrorCode::kMalformed, "its entry for ", name, " is negative or not finite");
    }
    if (std::ranges::max(matrix[index]) == 0)
      return fail(ErrorCode::kMalformed, "its entry for ", name, " is all zeros");
  }
  return matrix;
}

}  // namespace

Result<ImportanceMatrix> read_imatrix(const Path& path, const Graph& graph) {
  LINNET_ASSIGN(const File file, File::open(path));
  LINNET_ASSIGN(const File::Identity identity, file.identity());
  LINNET_ASSIGN(const Mapping mapping, Mapping::of_file(file, 0, identity.size));
  LINNET_TRY(refuse_placeholder(path, text_of(mapping.bytes()).substr(0, 512)));
  return within(path.string(), match(mapping.bytes(), graph));
}

}  // namespace linnet
