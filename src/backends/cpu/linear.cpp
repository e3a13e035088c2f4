#include "backends/cpu/linear.h"

#include <algorithm>
#include <array>

#include "format/plan_check.h"

namespace linnet {
namespace {

constexpr size_t kMaxGatedPanels = 4;

}  // namespace

LinearRunner::LinearRunner(const CpuContext& context, Scratch& scratch, Multiplier& multiplier)
    : context_(context),
      multiplier_(multiplier),
      low_rank_(context, scratch),
      gate_and_up_(scratch, context.pool.threads(),
                   2 * context.options.batch * kMaxGatedPanels * kPanelRows) {}

void LinearRunner::prepare(const Batch& batch, Rows rows, const Input& input,
                           std::span<const TensorId> matrices) {
  multiplier_.prepare(batch, rows, input, matrices);
  low_rank_.prepare(batch, rows, input, matrices);
}

void LinearRunner::project(const Projection& projection, size_t place, size_t first_panel, size_t panels,
                           size_t tokens, const Multiplier::Target& target, size_t thread) const {
  multiplier_.multiply(projection.weights, first_panel, panels, target, thread);
  low_rank_.add(place, first_panel, panels, target.out, target.stride);
  if (!projection.bias) return;
  const uint8_t* bias = context_.data(projection.bias) + sizeof(float) * first_panel * kPanelRows;
  for (size_t token = 0; token < tokens; ++token) {
    context_.kernels.scale_add(target.out + token * target.stride, 1, bias, 1, panels * kPanelRows);
  }
}

void LinearRunner::run(const LinearOp& op, const Batch& batch, Rows rows) {
  const size_t count = op.projections.size();
  std::array<TensorId, kMaxProjections> matrices{};
  for (size_t i = 0; i < count; ++i) matrices[i] = op.projections[i].weights;
  prepare(batch, rows, op.input, std::span(matrices).first(count));

  // The chunks of all the projections are one job.
  const size_t step = multiplier_.units_per_chunk(matrices[0]);
  const auto panels_of = [&](size_t i) { return context_.buffer(op.outs[i]).stride() / kPanelRows; };
  std::array<size_t, kMaxProjections + 1> first_chunk{};
  for (size_t i = 0; i < count; ++i) first_chunk[i + 1] = first_chunk[i] + divide_up(panels_of(i), step);
  context_.pool.run(first_chunk[count], [&](size_t chunk, size_t thread) {
    size_t i = 0;
    while (chunk >= first_chunk[i + 1]) ++i;
    const size_t first = (chunk - first_chunk[i]) * step;
    const Buffer& out = context_.buffer(op.outs[i]);
    project(op.projections[i], i, first, std::min(step, panels_of(i) - first), rows.count,
            {batch.row(out, rows.first) + first * kPanelRows, out.stride(), op.accumulate}, thread);
  });
}

void LinearRunner::run(const GatedOp& op, const Batch& batch, Rows rows) {
  prepare(batch, rows, op.input, std::array{op.gate.weights, op.up.weights});
  const Buffer& out = context_.buffer(op.out);
  const size_t total = out.stride() / kPanelRows;
  const size_t step = std::min(kMaxGatedPanels, multiplier_.units_per_chunk(op.gate.weights));
  context_.pool.run(divide_up(total, step), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * step, panels = std::min(step, total - first), width = panels * kPanelRows;
    float* gate = gate_and_up_[thread];
    float* up = gate + rows.count * width;
    project(op.gate, 0, first, panels, rows.count, {gate, width}, thread);
    project(op.up, 1, first, panels, rows.count, {up, width}, thread);
    for (size_t token = 0; token < rows.count; ++token) {
      context_.kernels.gate[static_cast<size_t>(op.activation)](
          gate + token * width, up + token * width, width,
          batch.row(out, rows.first + token) + first * kPanelRows);
    }
  });
}

}  // namespace linnet
