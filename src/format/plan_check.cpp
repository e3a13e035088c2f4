#include "format/plan_check.h"

#include <algorithm>

#include "kernels/kernels.h"

namespace linnet {
namespace {

static_assert(sizeof(size_t) == 8, "the limits of a plan keep its sizes within 64 bits, and not within 32");

template <typename... Parts>
Status require(bool holds, const Parts&... complaint) {
  if (holds) return {};
  return fail(ErrorCode::kMalformed, complaint...);
}

Status check_count(std::string_view what, size_t count, size_t least, size_t most) {
  return require(count >= least && count <= most, what, " is ", count, ", outside ", least, " to ", most);
}

Status check_index(std::string_view what, size_t index, size_t count) {
  return require(index < count, what, ' ', index, " does not exist");
}

class OpChecker {
 public:
  explicit OpChecker(const Plan& plan)
      : plan_(plan), written_(plan.buffers.size()), cache_used_(plan.caches.size()) {}

  Status check(const Op& op) {
    for (const TensorId id : tensors_of(op)) LINNET_TRY(check_index("tensor", id, plan_.tensors.size()));
    const BufferUse use = buffers_of(op);
    for (const BufferId id : use.reads) {
      LINNET_TRY(check_index("buffer", id, written_.size()));
      LINNET_TRY(require(written_[id], "buffer ", id, " is read before it is written"));
    }
    for (const BufferId id : use.writes) {
      LINNET_TRY(check_index("buffer", id, written_.size()));
      LINNET_TRY(require(std::ranges::count(use.writes, id) == 1, "buffer ", id, " is written twice"));
      written_[id] = true;
    }
    return std::visit([this](const auto& kind) { return check_kind(kind); }, op);
  }

  Status check_caches_used() const {
    return require(std::ranges::count(cache_used_, false) == 0, "a cache is never used");
  }

 private:
  size_t width(BufferId id) const { return plan_.buffers[id].width; }

  Status check_shape(TensorId id, size_t rows, size_t columns, bool by_rows) const {
    const Tensor& tensor = plan_.tensors[id];
    LINNET_TRY(require(tensor.coding().by_rows == by_rows, tensor.name, " cannot be of type ",
                       tensor.coding().name));
    return require(tensor.rows == rows && tensor.columns == columns, tensor.name, " is ", tensor.rows, " by ",
                   tensor.columns, ", not ", rows, " by ", columns);
  }

  Status check_vector(std::optional<TensorId> id, size_t length) const {
    if (!id) return {};
    LINNET_TRY(require(plan_.tensors[*id].coding().is_float(), plan_.tensors[*id].name, " is not float"));
    return check_shape(*id, 1, length, true);
  }

  Status check_input(const Input& input) const {
    LINNET_TRY(require(input.norm_epsilon.value_or(0) >= 0, "a norm's epsilon is negative"));
    LINNET_TRY(check_vector(input.gain, width(input.buffer)));
    LINNET_TRY(check_vector(input.norm_weight, width(input.buffer)));
    return check_vector(input.shift, width(input.buffer));
  }

  Status check_projection(const Projection& projection, const Input& input, BufferId out) const {
    LINNET_TRY(check_shape(projection.weights, width(out), width(input.buffer), false));
    return check_vector(projection.bias, width(out));
  }

  static Status check_cap(std::optional<float> cap) {
    return require(cap.value_or(1) > 0, "its cap is not positive");
  }

  static Status check_apart(BufferId out, std::initializer_list<std::optional<BufferId>> inputs) {
    return require(std::ranges::count(inputs, out) == 0, "it overwrites its input");
  }

  Status check_as_wide(BufferId first, std::initializer_list<BufferId> others) const {
    return require(std::ranges::all_of(others, [&](BufferId id) { return width(id) == width(first); }),
                   "its buffers differ in width");
  }

  Status check_table(const Table& table, size_t rows, size_t columns) const {
    // Grouped types come only in panels, and what a screen picks is read by rows.
    const bool in_panels = plan_.tensors[table.rows].coding().is_grouped() && !table.screen;
    LINNET_TRY(check_shape(table.rows, rows, columns, !in_panels));
    if (table.screen) LINNET_TRY(check_shape(*table.screen, rows, columns, false));
    // The mean lives where the rows do: after the rotation, which mixes the padding in.
    return check_vector(table.mean, round_up(columns, kBlockColumns));
  }

  Status check_kind(const EmbedOp& op) {
    LINNET_TRY(require(!op.by_position || (plan_.is_encoder() && vocabulary_ > 0),
                       "only an encoder embeds positions, after its tokens"));
    const size_t rows = plan_.tensors[op.table.rows].rows;
    if (vocabulary_ == 0) vocabulary_ = rows;
    LINNET_TRY(check_table(op.table, op.by_position ? rows : vocabulary_, width(op.out)));
    LINNET_TRY(check_vector(op.bias, width(op.out)));
    return check_vector(op.gain, width(op.out));
  }

  Status check_kind(const LinearOp& op) const {
    LINNET_TRY(check_count("the number of projections", op.projections.size(), 1, kMaxProjections));
    LINNET_TRY(require(op.outs.size() == op.projections.size(), "each projection needs one output"));
    for (size_t i = 0; i < op.outs.size(); ++i)
      LINNET_TRY(check_projection(op.projections[i], op.input, op.outs[i]));
    return check_input(op.input);
  }

  Status check_kind(const GatedOp& op) const {
    LINNET_TRY(check_projection(op.gate, op.input, op.out));
    LINNET_TRY(check_projection(op.up, op.input, op.out));
    return check_input(op.input);
  }

  Status check_kind(const AttentionOp& op) {
    LINNET_TRY(check_index("cache", op.cache, plan_.caches.size()));
    LINNET_TRY(check_index("rope", op.rope, plan_.ropes.size()));
    LINNET_TRY(require(op.keys.has_value() == op.values.has_value(), "keys and values go together"));
    LINNET_TRY(require(cache_used_[op.cache] != op.keys.has_value(), "cache ", op.cache,
                       op.keys ? " is written twice" : " is read before it is written"));
    cache_used_[op.cache] = true;
    LINNET_TRY(check_cap(op.cap));
    const CacheShape cache = plan_.caches[op.cache];
    LINNET_TRY(check_count("the head size", cache.head_size, 2 * plan_.ropes[op.rope].frequencies.size(),
                           kMaxHeadSize));
    const size_t kept = size_t{cache.heads} * cache.head_size;
    LINNET_TRY(require(!op.keys || (width(*op.keys) == kept && width(*op.values) == kept),
                       "keys and values do not fit their cache"));
    LINNET_TRY(require(cache.window != 0u, "a cache's window is empty"));
    LINNET_TRY(
        require(op.key_gain.has_value() == (op.keys && op.query_gain), "keys and queries need a gain each"));
    LINNET_TRY(check_vector(op.key_gain, kept));
    LINNET_TRY(check_vector(op.query_gain, kept));
    LINNET_TRY(check_apart(op.out, {op.queries, op.keys, op.values}));
    LINNET_TRY(require(width(op.queries) % kept == 0 && width(op.out) == width(op.queries),
                       "the query heads do not form equal groups"));
    return check_count("the number of query heads", width(op.queries) / cache.head_size, 1, kMaxQueryHeads);
  }

  Status check_kind(const TextAttentionOp& op) const {
    LINNET_TRY(require(plan_.is_encoder(), "only an encoder attends to a whole text"));
    LINNET_TRY(check_count("the head size", op.head_size, 1, kMaxHeadSize));
    LINNET_TRY(require(width(op.out) % op.head_size == 0, "its width is not a whole number of heads"));
    LINNET_TRY(check_as_wide(op.out, {op.queries, op.keys, op.values}));
    return check_apart(op.out, {op.queries, op.keys, op.values});
  }

  Status check_kind(const NormOp& op) const {
    LINNET_TRY(check_as_wide(op.out, {op.in}));
    LINNET_TRY(
        require(op.group > 0 && width(op.in) % op.group == 0, "its width is not a whole number of groups"));
    LINNET_TRY(require(op.epsilon >= 0, "a norm's epsilon is negative"));
    LINNET_TRY(check_vector(op.gain, op.group));
    LINNET_TRY(check_vector(op.bias, op.group));
    return check_vector(op.scale, 1);
  }

  Status check_kind(const GateOp& op) const {
    LINNET_TRY(check_as_wide(op.out, {op.gate}));
    return require(!op.values || fits_within(op.first, width(op.out), width(*op.values)),
                   "it reads past the end of its values");
  }

  Status check_kind(const ConvolutionOp& op) const {
    LINNET_TRY(check_count("the number of taps", op.length, 2, Convolution::kMaxTaps));
    LINNET_TRY(check_as_wide(op.out, {op.in}));
    LINNET_TRY(check_apart(op.out, {op.in}));
    LINNET_TRY(check_vector(op.taps, op.length * width(op.in)));
    return check_vector(op.bias, width(op.in));
  }

  Status check_kind(const DeltaOp& op) const {
    const size_t heads = width(op.steps);
    LINNET_TRY(check_count("the number of value heads", heads, 1, kMaxQueryHeads));
    LINNET_TRY(check_count("the size of a key", op.key_size, 1, kMaxHeadSize));
    LINNET_TRY(check_count("the size of a value", op.value_size, 1, kMaxHeadSize));
    LINNET_TRY(
        require(op.key_heads > 0 && heads % op.key_heads == 0, "the value heads do not form equal groups"));
    LINNET_TRY(require(width(op.out) == heads * op.value_size &&
                           width(op.mixed) == size_t{2} * op.key_heads * op.key_size + width(op.out),
                       "its buffers do not fit its heads"));
    LINNET_TRY(check_as_wide(op.steps, {op.strengths}));
    LINNET_TRY(check_apart(op.out, {op.mixed, op.steps, op.strengths}));
    LINNET_TRY(check_vector(op.log_rates, heads));
    return check_vector(op.step_bias, heads);
  }

  Status check_kind(const PoolOp&) const {
    return require(plan_.caches.empty() && plan_.state_floats() == 0, "an encoder keeps no cache or state");
  }

  Status check_kind(const HeadOp& op) const {
    LINNET_TRY(check_table(op.table, vocabulary_, width(op.input.buffer)));
    LINNET_TRY(check_cap(op.cap));
    LINNET_TRY(check_vector(op.bias, vocabulary_));
    return check_input(op.input);
  }

  const Plan& plan_;
  std::vector<bool> written_, cache_used_;
  size_t vocabulary_ = 0;
};

Status check_tensor(const Tensor& tensor, uint64_t file_bytes) {
  const bool vector = tensor.rows == 1 && tensor.type == WeightType::kRowsF32;
  LINNET_TRY(check_count("the number of rows", tensor.rows, 1, kMaxVocabulary));
  LINNET_TRY(check_count("the number of columns", tensor.columns, 1, vector ? kMaxVocabulary : kMaxColumns));
  return require(fits_within(tensor.offset, tensor.bytes(), file_bytes), "it lies outside the file");
}

Status check_memory_plan(const Plan& plan) {
  LINNET_TRY(check_count("the arena's width", plan.arena_floats_per_token(), 1, kMaxArenaFloatsPerToken));
  const std::vector<Lifetime> lifetimes = buffer_lifetimes(plan);
  for (size_t a = 0; a < plan.buffers.size(); ++a) {
    const Buffer& one = plan.buffers[a];
    for (size_t b = 0; b < a; ++b) {
      const Buffer& other = plan.buffers[b];
      const bool apart =
          one.offset >= other.offset + other.stride() || other.offset >= one.offset + one.stride();
      if (!apart && lifetimes[a].overlaps(lifetimes[b])) {
        return fail(ErrorCode::kMalformed, "buffers ", b, " and ", a, " overlap while both are in use");
      }
    }
  }
  return {};
}

}  // namespace

Status check_plan(const Plan& plan, uint64_t file_bytes) {
  LINNET_TRY(check_count("the number of operations", plan.ops.size(), 2, kMaxOps));
  LINNET_TRY(check_count("the number of buffers", plan.buffers.size(), 1, kMaxBuffers));
  LINNET_TRY(check_count("the number of ropes", plan.ropes.size(), 0, plan.ops.size()));
  for (const Tensor& tensor : plan.tensors) LINNET_TRY(within(tensor.name, check_tensor(tensor, file_bytes)));
  for (const Buffer& buffer : plan.buffers)
    LINNET_TRY(check_count("a buffer's width", buffer.width, 1, kMaxColumns));
  for (const Rope& rope : plan.ropes) {
    LINNET_TRY(check_count("the number of RoPE frequencies", rope.frequencies.size(), 0, kMaxHeadSize / 2));
    LINNET_TRY(
        require(rope.long_frequencies.empty() || rope.long_frequencies.size() == rope.frequencies.size(),
                "a rope's two lists of frequencies differ in length"));
  }
  OpChecker checker(plan);
  for (size_t index = 0; index < plan.ops.size(); ++index) {
    const Op& op = plan.ops[index];
    const bool ends = std::holds_alternative<HeadOp>(op) || std::holds_alternative<PoolOp>(op);
    LINNET_TRY(require(ends == (index + 1 == plan.ops.size()),
                       "the last operation, and no other, must be the head or the pooling"));
    LINNET_TRY(within(concat("operation ", index), checker.check(op)));
  }
  LINNET_TRY(checker.check_caches_used());
  return check_memory_plan(plan);
}

}  // namespace linnet
