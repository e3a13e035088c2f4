#include "backends/vulkan/dispatches.h"

namespace linnet::vulkan {
namespace {

class Translator {
 public:
  explicit Translator(const DispatchContext& context)
      : context_(context), plan_(context.plan), rows_(context.is_decode ? kSweepTokens : kChunkRows) {}

  void add(const LinearOp& op) {
    transform(op.input);
    for (size_t i = 0; i < op.outs.size(); ++i)
      multiply(op.projections[i], start(op.outs[i]), stride(op.outs[i]), op.accumulate);
  }

  void add(const GatedOp& op) {
    const uint32_t out = start(op.out), up = u32(context_.layout.second_product), step = stride(op.out);
    transform(op.input);
    multiply(op.gate, out, step, false);
    multiply(op.up, up, step, false);
    gate(op.activation, {out, step, up, step, out, step, width(op.out)});
  }

  void add(const GateOp& op) {
    gate(op.activation, {start(op.gate), stride(op.gate), op.values ? start(*op.values) + op.first : kAbsent,
                         op.values ? stride(*op.values) : 0, start(op.out), stride(op.out), width(op.out)});
  }

  void add(const NormOp& op) {
    push(Shader::kNorm, {},
         NormArguments{start(op.in), start(op.out), stride(op.in), op.group, word(op.gain), word(op.bias),
                       word(op.scale), op.centre, op.accumulate, op.epsilon},
         width(op.in) / op.group, rows_);
  }

  void add(const AttentionOp& op) {
    const auto& [shape, type, stored, exact] = context_.paging.layers[op.cache];
    const uint32_t query_heads = width(op.queries) / shape.head_size;
    const std::vector<uint32_t> constants = {
        static_cast<uint32_t>(type.kind), type.is_float() ? 8u : type.key_bits,
        type.is_float() ? 8u : type.value_bits, shape.head_size, u32(type.width(shape.head_size))};
    const HeadArguments arguments = {.queries = start(op.queries),
                                     .to = start(op.out),
                                     .query_stride = stride(op.queries),
                                     .keys = op.keys ? start(*op.keys) : kAbsent,
                                     .values = op.values ? start(*op.values) : kAbsent,
                                     .key_stride = op.keys ? stride(*op.keys) : 0,
                                     .group = query_heads / shape.heads,
                                     .query_gain = word(op.query_gain),
                                     .key_gain = word(op.key_gain),
                                     .angles = u32(context_.layout.angles[op.rope]),
                                     .pairs = u32(plan_.ropes[op.rope].frequencies.size()),
                                     .window = shape.window.value_or(0),
                                     .mirror = *context_.mirror,
                                     .scale = op.scale,
                                     .cap = op.cap.value_or(0)};
    if (op.keys) push(Shader::kCacheWrite, constants, arguments, shape.heads, rows_);
    push(Shader::kAttention, constants, arguments, query_heads, rows_,
         uint64_t{2} * width(op.queries) * context_.mirror->stored_places * kTileTokens);
  }

  std::vector<Dispatch> dispatches;

 private:
  uint32_t start(BufferId id) const { return plan_.buffers[id].offset * kChunkRows; }
  uint32_t stride(BufferId id) const { return u32(plan_.buffers[id].stride()); }
  uint32_t width(BufferId id) const { return plan_.buffers[id].width; }
  uint32_t word(std::optional<TensorId> id) const { return context_.weights.word_of(id); }

  template <typename Arguments>
  void push(Shader shader, std::vector<uint32_t> constants, const Arguments& arguments, size_t groups_x,
            size_t groups_y, uint64_t work_of_row = 0) {
    static_assert(sizeof arguments <= kMostArgumentBytes);
    const Bytes bytes = bytes_of(std::span(&arguments, 1));
    dispatches.push_back({shader,
                          std::move(constants),
                          {bytes.begin(), bytes.end()},
                          groups_x,
                          groups_y,
                          rows_ * work_of_row});
  }

  void transform(const Input& input) {
    push(Shader::kTransform, {},
         TransformArguments{start(input.buffer), stride(input.buffer), width(input.buffer),
                            u32(context_.layout.input), u32(round_up(width(input.buffer), kBlockColumns)),
                            u32(context_.layout.row_scales), word(input.gain), word(input.shift),
                            input.rotate, input.norm_epsilon.has_value(), input.norm_epsilon.value_or(0)},
         1, rows_);
  }

  void multiply(const Projection& projection, uint32_t to, uint32_t to_stride, bool accumulates) {
    const Tensor& tensor = plan_.tensors[projection.weights];
    const Coding coding = tensor.coding();
    const size_t columns = tensor.padded_columns(), panels = to_stride / kPanelRows;
    const bool few = context_.is_decode;
    push(few ? Shader::kGemv : Shader::kGemm,
         {u32(coding.bits), u32(coding.step), u32(coding.zero), u32(coding.sub_scale_bits),
          u32(coding.lowest_sub_scale), u32(coding.groups.strip), u32(coding.groups.numbers()),
          coding.groups.factored, coding.groups.uneven, u32(coding.block_bytes() / sizeof(uint32_t))},
         MatrixArguments{word(projection.weights), u32(coding.unit_bytes(columns) / sizeof(uint32_t)),
                         u32(panels), u32(context_.layout.input), u32(columns),
                         u32(context_.layout.row_scales), to, to_stride, word(projection.bias), accumulates},
         few ? panels : divide_up(to_stride, kGemmRows), few ? 1 : kChunkRows / kGemmTokens,
         to_stride * columns);
  }

  void gate(Activation activation, const GateArguments& arguments) {
    push(Shader::kGate, {static_cast<uint32_t>(activation)}, arguments,
         divide_up(arguments.width, kGroupThreads), rows_);
  }

  const DispatchContext& context_;
  const Plan& plan_;
  const size_t rows_;
};

template <typename Kind>
concept Translated = requires(Translator translator, Kind op) { translator.add(op); };

}  // namespace

Layout::Layout(const Plan& plan) {
  size_t widest = 0;
  for (const Buffer& buffer : plan.buffers) widest = std::max(widest, round_up(buffer.width, kBlockColumns));
  input = kChunkRows * plan.arena_floats_per_token();
  row_scales = input + kChunkRows * widest;
  second_product = row_scales + 4 * kChunkRows;  // Matrices read the arena four words at a time.
  arena_words = second_product + kChunkRows * widest;
  size_t words = 0;
  for (const Rope& rope : plan.ropes)
    angles.push_back(std::exchange(words, words + 4 * kChunkRows * rope.frequencies.size()));
  chunk_words = sizeof(ChunkHeader) / sizeof(uint32_t) + words;
}

bool has_shaders(const Op& op) {
  return std::visit([]<typename Kind>(const Kind&) { return Translated<Kind>; }, op);
}

std::vector<Dispatch> dispatches_of(const Op& op, const DispatchContext& context) {
  Translator translator(context);
  std::visit(
      [&]<typename Kind>(const Kind& kind) {
        if constexpr (Translated<Kind>) translator.add(kind);
      },
      op);
  return std::move(translator.dispatches);
}

}  // namespace linnet::vulkan
