#include "backends/onnx/graph_runner.h"

#include <cmath>

namespace linnet::onnx {
namespace {

size_t graph_floats(const Plan& plan) {
  size_t most = 0;
  for (const Op& op : plan.ops) {
    size_t columns = 0, widths = 0;
    for (const TensorId id : matrices_of(op)) {
      columns = plan.tensors[id].padded_columns();
      widths += graph_width(plan.tensors[id]);
    }
    most = std::max(most, kGraphRows * (columns + widths));
  }
  return most;
}

}  // namespace

uint64_t GraphRunner::bytes(const Plan& plan) {
  return 2 * sizeof(float) * graph_floats(plan);  // The provider has its own.
}

GraphRunner::GraphRunner(const Program& program, const Kernels& kernels, std::vector<Accelerator::Task> tasks,
                         double timeout_seconds)
    : program_(program),
      kernels_(kernels),
      tasks_(std::move(tasks)),
      timeout_seconds_(timeout_seconds),
      floats_(std::make_shared<std::vector<float>>(graph_floats(program.plan))) {}

// Each row is scaled to a root mean square of 1, which keeps it and its products within the range of halves.
void GraphRunner::fill_input(const Input& input, const Chunk& chunk) {
  const Buffer& buffer = program_.plan.buffers[input.buffer];
  const auto data = [&](std::optional<TensorId> id) { return id ? program_.data[*id] : nullptr; };
  const InputTransform transform = {input.norm_epsilon.has_value(), input.norm_epsilon.value_or(0),
                                    data(input.gain), data(input.shift), input.rotate};
  const size_t columns = input_.size() / kGraphRows;
  for (size_t row = 0; row < chunk.rows; ++row) {
    const std::span values = input_.subspan(row * columns, columns);
    kernels_.transform(chunk.batch.row(buffer, chunk.first_row + row), buffer.width, transform,
                       values.data());
    float squares = 0;
    for (const float value : values) squares += value * value;
    row_scales_[row] = std::sqrt(squares / static_cast<float>(columns)) + 1e-30f;
    kernels_.scale(values.data(), 1 / row_scales_[row], columns, values.data());
  }
  std::ranges::fill(input_.subspan(chunk.rows * columns), 0.0f);
}

const float* GraphRunner::product(const Projection& projection, size_t place, size_t row) {
  const Tensor& tensor = program_.plan.tensors[projection.weights];
  float* values = &outputs_[place][row * graph_width(tensor)];
  kernels_.scale(values, row_scales_[row], tensor.rows, values);
  if (projection.bias) kernels_.scale_add(values, 1, program_.data[*projection.bias], 1, tensor.rows);
  return values;
}

void GraphRunner::finish(const Op& op, const Chunk& chunk) {
  for (size_t row = 0; row < chunk.rows; ++row) {
    if (const auto* gated = std::get_if<GatedOp>(&op)) {
      const Buffer& out = program_.plan.buffers[gated->out];
      kernels_.gate[static_cast<size_t>(gated->activation)](product(gated->gate, 0, row),
                                                            product(gated->up, 1, row), out.width,
                                                            chunk.batch.row(out, chunk.first_row + row));
      continue;
    }
    const auto& linear = std::get<LinearOp>(op);
    for (size_t i = 0; i < linear.outs.size(); ++i) {
      const Buffer& buffer = program_.plan.buffers[linear.outs[i]];
      const float* values = product(linear.projections[i], i, row);
      float* out = chunk.batch.row(buffer, chunk.first_row + row);
      if (linear.accumulate) {
        kernels_.scale_add(out, 1, reinterpret_cast<const uint8_t*>(values), 1, buffer.width);
      } else {
        std::copy_n(values, buffer.width, out);
      }
    }
  }
}

Status GraphRunner::run(size_t task, const Batch& batch, const Batch&, const std::atomic<bool>& cancelled) {
  const auto& [segment, is_decode, weights] = tasks_[task];
  for (size_t index = segment.first; index < segment.end; ++index) {
    const Op& op = program_.plan.ops[index];
    const auto graph = std::static_pointer_cast<const CompiledGraph>(weights[index - segment.first]);
    float* next = floats_->data();
    const auto take = [&](size_t width) {
      return std::span(std::exchange(next, next + kGraphRows * width), kGraphRows * width);
    };
    input_ = take(round_up(program_.plan.buffers[input_of(op)->buffer].width, kBlockColumns));
    outputs_.clear();
    for (const TensorId id : matrices_of(op))
      outputs_.push_back(take(graph_width(program_.plan.tensors[id])));
    for (size_t first = 0; first < batch.rows(); first += kGraphRows) {
      if (cancelled) return Error{ErrorCode::kCancelled, "cancelled"};
      const Chunk chunk = {batch, first, std::min(kGraphRows, batch.rows() - first)};
      fill_input(*input_of(op), chunk);
      LINNET_TRY(watchdog_.run(timeout_seconds_, [graph, kept = floats_, input = input_, outputs = outputs_] {
        return graph->runtime->run(*graph->session, input, outputs);
      }));
      finish(op, chunk);
    }
  }
  return {};
}

}  // namespace linnet::onnx
