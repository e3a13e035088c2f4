#include "backends/cpu/multiplier.h"

#include <algorithm>

namespace linnet {
namespace {

// Small enough that threads finish together, and large enough that claiming one costs little.
constexpr size_t kSweepChunkBytes = size_t{16} << 10;

size_t widest_buffer(const Plan& plan) {
  size_t columns = 0;
  for (const Buffer& buffer : plan.buffers) columns = std::max<size_t>(columns, buffer.width);
  return round_up(columns, kBlockColumns);
}

bool has_grouped_weights(const Plan& plan) {
  return std::ranges::any_of(plan.tensors, [](const Tensor& tensor) { return tensor.coding().is_grouped(); });
}

}  // namespace

Multiplier::Multiplier(const CpuContext& context, Scratch& scratch)
    : context_(context),
      columns_(widest_buffer(context.program.plan)),
      floats_(scratch.take<float>(context.options.batch *
                                  (widest_input(Form::kFloats) + kCacheLine / sizeof(float)))),
      int8_(scratch.take<uint8_t>(context.options.batch * Int8Row::bytes(widest_input(Form::kInt8)))),
      grouped_(
          scratch.take<uint8_t>(context.options.batch * GroupedRow::bytes(widest_input(Form::kGrouped)))),
      scratch_(scratch, context.pool.threads(),
               has_grouped_weights(context.program.plan) ? grouped_scratch_bytes(columns_)
                                                         : matmul_scratch_bytes(columns_)) {}

Multiplier::Form Multiplier::form_for(TensorId matrix) const {
  const Coding coding = context_.tensor(matrix).coding();
  if (context_.options.float_activations || coding.is_float()) return Form::kFloats;
  return coding.is_grouped() ? Form::kGrouped : Form::kInt8;
}

size_t Multiplier::widest_input(Form form) const {
  size_t columns = 0;
  for (const Op& op : context_.program.plan.ops) {
    const Input* input = input_of(op);
    if (input && (std::holds_alternative<HeadOp>(op) ||
                  std::ranges::any_of(matrices_of(op), [&](TensorId id) { return form_for(id) == form; })))
      columns = std::max<size_t>(columns, context_.buffer(input->buffer).width);
  }
  return round_up(columns, kBlockColumns);
}

void Multiplier::prepare(const Batch& batch, Rows rows, const Input& input,
                         std::span<const TensorId> matrices) {
  const Buffer& buffer = context_.buffer(input.buffer);
  columns_ = round_up(buffer.width, kBlockColumns);
  rows_ = rows.count;
  const auto wanted = [&](Form form) {
    return std::ranges::any_of(matrices, [&](TensorId id) { return form_for(id) == form; });
  };
  const bool as_floats = wanted(Form::kFloats), as_int8 = wanted(Form::kInt8),
             as_groups = wanted(Form::kGrouped);
  const InputTransform transform = {input.norm_epsilon.has_value(), input.norm_epsilon.value_or(0),
                                    context_.data(input.gain), context_.data(input.shift), input.rotate};
  for_each_row(context_, {0, rows.count}, [&](size_t row, size_t thread) {
    float* values = as_floats ? &floats_[row * float_stride()] : reinterpret_cast<float*>(scratch_[thread]);
    context_.kernels.transform(batch.row(buffer, rows.first + row), buffer.width, transform, values);
    if (as_int8) context_.kernels.quantize(values, columns_, &int8_[row * Int8Row::bytes(columns_)]);
    if (as_groups)
      context_.kernels.quantize_groups(values, columns_, &grouped_[row * GroupedRow::bytes(columns_)]);
  });
}

void Multiplier::multiply(TensorId matrix, size_t first_unit, size_t units, Rows rows, const Target& target,
                          size_t thread) const {
  const Tensor& tensor = context_.tensor(matrix);
  const Form form = form_for(matrix);
  const bool floats = form == Form::kFloats, grouped = form == Form::kGrouped;
  const auto& kernels = floats ? context_.kernels.matmul_float : context_.kernels.matmul_int8;
  const uint8_t* input = floats ? as_bytes(floats_) : grouped ? grouped_ : int8_;
  const size_t stride = floats    ? sizeof(float) * float_stride()
                        : grouped ? GroupedRow::bytes(columns_)
                                  : Int8Row::bytes(columns_);
  kernels[static_cast<size_t>(tensor.type)]({
      .weights = context_.data(matrix) + first_unit * tensor.coding().unit_bytes(columns_),
      .units = units,
      .columns = columns_,
      .input = input + rows.first * stride,
      .input_stride = stride,
      .tokens = rows.count,
      .out = target.out,
      .out_stride = target.stride,
      .accumulate = target.accumulate,
      .scratch = scratch_[thread],
  });
}

size_t Multiplier::units_per_chunk(TensorId matrix) const {
  const Coding coding = context_.tensor(matrix).coding();
  if (rows_ > (coding.is_grouped() ? 1 : kSweepTokens)) return 2;
  return divide_up(kSweepChunkBytes, coding.unit_bytes(columns_));
}

}  // namespace linnet
