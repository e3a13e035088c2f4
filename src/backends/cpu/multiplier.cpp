#include "backends/cpu/multiplier.h"

#include <algorithm>

namespace linnet {
namespace {

// Small enough that threads finish together, and large enough that claiming one costs little.
constexpr size_t kSweepChunkBytes = size_t{16} << 10;

size_t widest_input(const Plan& plan) {
  size_t columns = 0;
  for (const Buffer& buffer : plan.buffers) columns = std::max<size_t>(columns, buffer.width);
  return round_up(columns, kBlockColumns);
}

}  // namespace

Multiplier::Multiplier(const CpuContext& context, Scratch& scratch)
    : context_(context),
      columns_(widest_input(context.program.plan)),
      floats_(
          scratch.take<float>(context.options.batch * (widest_float_input() + kCacheLine / sizeof(float)))),
      int8_(scratch.take<uint8_t>(context.options.batch * Int8Row::bytes(columns_))),
      scratch_(scratch, context.pool.threads(), matmul_scratch_bytes(columns_)) {}

size_t Multiplier::widest_float_input() const {
  size_t columns = 0;
  for (const Op& op : context_.program.plan.ops) {
    const Input* input = input_of(op);
    if (input && (std::holds_alternative<HeadOp>(op) ||
                  std::ranges::any_of(matrices_of(op), [&](TensorId id) { return takes_floats(id); })))
      columns = std::max<size_t>(columns, context_.buffer(input->buffer).width);
  }
  return round_up(columns, kBlockColumns);
}

void Multiplier::prepare(const Batch& batch, Rows rows, const Input& input,
                         std::span<const TensorId> matrices) {
  const Buffer& buffer = context_.buffer(input.buffer);
  columns_ = round_up(buffer.width, kBlockColumns);
  rows_ = rows.count;
  const auto float_matrices = std::ranges::count_if(matrices, [&](TensorId id) { return takes_floats(id); });
  const bool as_floats = float_matrices > 0;
  const bool as_int8 = std::cmp_less(float_matrices, matrices.size());
  const InputTransform transform = {input.norm_epsilon.has_value(), input.norm_epsilon.value_or(0),
                                    context_.data(input.gain), context_.data(input.shift), input.rotate};
  for_each_row(context_, {0, rows.count}, [&](size_t row, size_t thread) {
    float* values = as_floats ? &floats_[row * float_stride()] : reinterpret_cast<float*>(scratch_[thread]);
    context_.kernels.transform(batch.row(buffer, rows.first + row), buffer.width, transform, values);
    if (as_int8) context_.kernels.quantize(values, columns_, &int8_[row * Int8Row::bytes(columns_)]);
  });
}

void Multiplier::multiply(TensorId matrix, size_t first_unit, size_t units, const Target& target,
                          size_t thread) const {
  const Tensor& tensor = context_.tensor(matrix);
  const bool floats = takes_floats(matrix);
  const auto& kernels = floats ? context_.kernels.matmul_float : context_.kernels.matmul_int8;
  kernels[static_cast<size_t>(tensor.type)]({
      .weights = context_.data(matrix) + first_unit * tensor.coding().unit_bytes(columns_),
      .units = units,
      .columns = columns_,
      .input = floats ? as_bytes(floats_) : int8_,
      .input_stride = floats ? sizeof(float) * float_stride() : Int8Row::bytes(columns_),
      .tokens = rows_,
      .out = target.out,
      .out_stride = target.stride,
      .accumulate = target.accumulate,
      .scratch = scratch_[thread],
  });
}

size_t Multiplier::units_per_chunk(TensorId matrix) const {
  if (rows_ > kSweepTokens) return 2;
  return divide_up(kSweepChunkBytes, context_.tensor(matrix).coding().unit_bytes(columns_));
}

}  // namespace linnet
