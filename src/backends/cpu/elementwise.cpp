#include "backends/cpu/elementwise.h"

namespace linnet {

void run_norm(const CpuContext& context, const NormOp& op, const Batch& batch, Rows rows) {
  const Buffer &in = context.buffer(op.in), &out = context.buffer(op.out);
  const Normalisation how = {op.epsilon,
                             op.centre,
                             context.data(op.gain),
                             context.data(op.bias),
                             op.accumulate,
                             op.scale ? load<float>(context.data(op.scale)) : 1};
  for_each_row(context, rows, [&](size_t row, size_t) {
    for (size_t first = 0; first < in.width; first += op.group)
      context.kernels.normalise(batch.row(in, row) + first, op.group, how, batch.row(out, row) + first);
  });
}

void run_gate(const CpuContext& context, const GateOp& op, const Batch& batch, Rows rows) {
  const Buffer& out = context.buffer(op.out);
  for_each_row(context, rows, [&](size_t row, size_t) {
    const float* values = op.values ? batch.row(context.buffer(*op.values), row) + op.first : nullptr;
    context.kernels.gate[static_cast<size_t>(op.activation)](batch.row(context.buffer(op.gate), row), values,
                                                             out.width, batch.row(out, row));
  });
}

}  // namespace linnet
