#pragma once

// A model as a flat list of fused operations. It has no control flow and names no family.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "format/ops.h"
#include "kernels/cache_layout.h"
#include "kernels/weight_layout.h"
#include "platform/file.h"

namespace linnet {

// A matrix. A vector is one row of type rows-f32.
struct Tensor {
  std::string name;
  WeightType type = WeightType::kRowsF32;
  uint32_t rows = 0, columns = 0;
  uint64_t offset = 0;  // In the file.

  Coding coding() const { return coding_of(type); }
  size_t padded_columns() const { return round_up(columns, kBlockColumns); }
  size_t bytes() const { return coding().matrix_bytes(rows, columns); }
};

// `width` floats for each token of a batch. In an arena for n tokens it starts at float n * offset.
struct Buffer {
  uint32_t width = 0;
  uint32_t offset = 0;

  size_t stride() const { return round_up(width, kPanelRows); }
};

// The keys and values that one attention layer keeps.
struct CacheShape {
  uint32_t heads = 0, head_size = 0;
  std::optional<uint32_t> window;  // A query sees this many tokens, its own included.
};

// Rotary position embedding: pair i of a head turns by position * frequencies[i].
struct Rope {
  std::vector<float> frequencies;
  std::vector<float> long_frequencies;  // If any, they serve every position once a sequence is long.
  float magnitude = 1;                  // Multiplies the cosines and sines.
};

struct Plan {
  std::vector<Tensor> tensors;
  std::vector<Buffer> buffers;
  std::vector<CacheShape> caches;
  std::vector<Rope> ropes;
  std::optional<uint32_t> long_after;  // A sequence with more tokens than this is long.
  std::vector<Op> ops;                 // An embedding first, and the head or an encoder's pooling last.

  bool is_encoder() const { return std::holds_alternative<PoolOp>(ops.back()); }
  const HeadOp& head() const { return std::get<HeadOp>(ops.back()); }
  // The tensor with the head's exact rows. An encoder has none.
  std::optional<TensorId> head_rows() const;
  size_t vocabulary() const;
  size_t arena_floats_per_token() const;
  // The rows of the embeddings that the head does not share.
  std::vector<TensorId> untied_embeddings() const;
  // The last operation that leaves something for later tokens. Past that, only tokens whose logits are wanted
  // need any work.
  size_t tail() const;
  // What a recurrent operation carries from one token to the next; and all of them, in the plan's order.
  size_t state_floats(const Op& op) const;
  size_t state_floats() const;
  // The most tokens in an encoder's text.
  size_t longest_text() const;
};

// A plan, with the address of each of its tensors.
struct Program {
  Plan plan;
  std::vector<const uint8_t*> data;
  // If given, an untied embedding's rows are read from here. Through a mapping, they would pile up in memory.
  std::shared_ptr<const File> file;
  uint64_t file_offset = 0;  // Of the model.
};

// Visits an operation's tensors in the order in which it reads them.
void for_each_tensor(Op& op, const std::function<void(TensorId&)>& visit);
std::vector<TensorId> tensors_of(Op op);
// Those of a linear or gated operation.
std::vector<TensorId> matrices_of(const Op& op);
// Null if it multiplies nothing.
const Input* input_of(const Op& op);
inline Input* input_of(Op& op) {
  return const_cast<Input*>(input_of(std::as_const(op)));
}

struct BufferUse {
  std::vector<BufferId> reads, writes;
};
BufferUse buffers_of(const Op& op);

// For each buffer, the first and the last operation that touch it.
struct Lifetime {
  size_t first = SIZE_MAX, last = 0;

  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};
std::vector<Lifetime> buffer_lifetimes(const Plan& plan);

// Over the layers' matrices, with their scales, padding and share of the column scales.
double body_bits_per_weight(const Plan& plan);

// The weights that decoding one token reads. With the screen, the few rows that it picks are left out.
uint64_t bytes_per_token(const Plan& plan, bool whole_head);

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace linnet
