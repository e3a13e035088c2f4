#include "compiler/gguf/weights.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <set>

#include "compiler/gguf/blocks.h"
#include "compiler/gguf/layout.h"

namespace linnet {
namespace {

constexpr uint64_t kResidentGgufBytes = uint64_t{32} << 20;

std::string sizes_text(std::vector<uint64_t> shape) {
  std::erase(shape, 1);
  std::string text = shape.empty() ? "1" : "";
  for (const uint64_t size : shape) text += concat(text.empty() ? "" : " by ", size);
  return text;
}

bool takes_no_part(std::string_view name, const Graph& graph, bool has_draft_layers) {
  // The configuration holds RoPE's factors. The others are towers for images and sound.
  for (const std::string_view prefix : {"rope_freqs.", "rope_factors_", "v.", "a.", "mm."}) {
    if (name.starts_with(prefix)) return true;
  }
  size_t layer = 0;
  if (!name.starts_with("blk.")) return false;
  const std::string_view rest(std::from_chars(name.begin() + 4, name.end(), layer).ptr, name.end());
  if (layer >= graph.layers) return has_draft_layers;
  // Layers that read another's cache may still have their own keys and values.
  return graph.family == "gemma4" && layer >= graph.plan.caches.size() &&
         (rest.starts_with(".attn_k") || rest.starts_with(".attn_v"));
}

class GgufWeights final : public Weights {
 public:
  explicit GgufWeights(GgufParts parts) : parts_(std::move(parts)) {}

  Status find_tensors(const Graph& graph) {
    std::map<std::string, uint64_t> rows;  // By llama.cpp's name.
    for (const Origin& origin : graph.origins) {
      const View& view = views_[origin.name] = {origin.shape, gguf_layout(graph, origin)};
      rows[view.layout.name] = origin.shape[0];
    }
    std::set<const GgufTensor*> used;
    for (auto& [name, view] : views_) {
      LINNET_TRY(locate(view, rows));
      used.insert(view.tensor);
    }
    const bool has_draft_layers = std::ranges::any_of(parts_.header.metadata, [](const auto& entry) {
      return entry.first.ends_with(".nextn_predict_layers");
    });
    for (const auto& [name, tensor] : parts_.header.tensors) {
      if (!used.contains(&tensor) && !takes_no_part(name, graph, has_draft_layers))
        return fail(ErrorCode::kUnsupported, "the tensor ", name, " is not supported in a ", graph.family,
                    " model");
    }
    parts_.unload();
    return {};
  }

  const std::vector<uint64_t>* shape(std::string_view name) const override {
    const auto found = views_.find(name);
    return found == views_.end() ? nullptr : &found->second.shape;
  }

  Status read(std::string_view name, uint64_t first, std::span<float> into) const override {
    const auto found = views_.find(name);
    if (found == views_.end() || !fits_within(first, into.size(), found->second.elements()))
      return fail(ErrorCode::kInvalidArgument, "there are no such elements of a tensor ", name);
    const View& view = found->second;
    view.gather(first, into);
    count_as_resident(into.size() * view.tensor->data.size() / view.tensor->elements());
    if (view.layout.added != 0 || view.layout.negated_exponential) {
      for (float& value : into)
        value = view.layout.negated_exponential ? std::log(-value) : value - view.layout.added;
    }
    if (std::ranges::count_if(into, [](float value) { return !std::isfinite(value); }) == 0) return {};
    return fail(ErrorCode::kNumerical, "the tensor ", view.layout.name, " holds NaN or infinity");
  }

  std::optional<Blocks> blocks(std::string_view name, uint64_t row) const override {
    const auto found = views_.find(name);
    if (found == views_.end()) return std::nullopt;
    const View& view = found->second;
    const std::optional<BlockType> type = block_type(view.tensor->type);
    if (!type || type->weights == 1 || view.layout.columns.moves() || row >= view.shape[0] ||
        view.columns() % type->weights != 0) {
      return std::nullopt;
    }
    const size_t bytes = view.columns() / type->weights * type->bytes;
    count_as_resident(bytes);
    return Blocks{view.tensor->type, view.tensor->data.subspan(view.stored_row(row) * bytes, bytes)};
  }

 private:
  struct View {
    std::vector<uint64_t> shape;  // A vector's or a matrix's.
    GgufLayout layout;
    const GgufTensor* tensor = nullptr;
    uint64_t first_row = 0;  // In a fused tensor.

    uint64_t columns() const { return shape.size() > 1 ? shape[1] : 1; }
    uint64_t elements() const { return shape[0] * columns(); }
    uint64_t stored_row(uint64_t row) const { return first_row + layout.rows.stored(row); }

    void gather(uint64_t first, std::span<float> into) const {
      const uint64_t width = columns();
      const uint64_t run = layout.columns.moves() ? layout.columns.unit
                           : layout.rows.moves()  ? width
                                                  : elements();
      for (size_t count; !into.empty(); first += count, into = into.subspan(count)) {
        count = std::min<uint64_t>(into.size(), run - first % run);
        tensor->read(stored_row(first / width) * width + layout.columns.stored(first % width),
                     into.first(count));
      }
    }
  };

  Status locate(View& view, std::map<std::string, uint64_t>& rows) const {
    const auto& tensors = parts_.header.tensors;
    std::vector<uint64_t> expected = view.shape;
    auto found = tensors.find(view.layout.name);
    if (const auto fusion = gguf_fusion(view.layout.name); fusion && found == tensors.end()) {
      found = tensors.find(fusion->name);
      expected[0] = 0;
      for (const std::string& part : fusion->parts) {
        if (part == view.layout.name) view.first_row = expected[0];
        expected[0] += rows[part];
      }
    }
    if (found == tensors.end()) return fail(ErrorCode::kMalformed, "it lacks the tensor ", view.layout.name);
    view.tensor = &found->second;
    if (sizes_text(view.tensor->shape) == sizes_text(expected)) return {};
    return fail(ErrorCode::kMalformed, "the tensor ", found->first, " is ", sizes_text(view.tensor->shape),
                ", and the metadata calls for ", sizes_text(expected));
  }

  // Pages that have been read would otherwise stay in the process until the whole file is there.
  void count_as_resident(uint64_t bytes) const {
    if (bytes_read_.fetch_add(bytes, std::memory_order_relaxed) % kResidentGgufBytes + bytes >=
        kResidentGgufBytes)
      parts_.unload();
  }

  GgufParts parts_;
  std::map<std::string, View, std::less<>> views_;  // By transformers' name.
  mutable std::atomic<uint64_t> bytes_read_ = 0;
};

}  // namespace

Result<std::unique_ptr<Weights>> gguf_weights(GgufParts parts, const Graph& graph) {
  auto weights = std::make_unique<GgufWeights>(std::move(parts));
  LINNET_TRY(weights->find_tensors(graph));
  return std::unique_ptr<Weights>(std::move(weights));
}

}  // namespace linnet
