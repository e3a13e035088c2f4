#include "backends/cpu/recurrence.h"

#include <cmath>

namespace linnet {
namespace {

constexpr size_t kChannelsPerChunk = 512;
constexpr size_t kDeltaTokens = 16;  // Their queries and keys fit in L1 beside a strip of the state.
constexpr float kUnitEpsilon = 1e-6f;

size_t largest_key(const Plan& plan) {
  size_t size = 0;
  for (const Op& op : plan.ops) {
    if (const auto* delta = std::get_if<DeltaOp>(&op)) size = std::max<size_t>(size, delta->key_size);
  }
  return size;
}

float softplus(float x) {
  return x > 20 ? x : std::log1p(std::exp(x));
}

}  // namespace

RecurrenceRunner::RecurrenceRunner(const CpuContext& context, Scratch& scratch)
    : context_(context),
      state_offsets_{0},
      unit_vectors_(scratch, context.pool.threads(), 2 * kDeltaTokens * largest_key(context.program.plan)) {
  const Plan& plan = context.program.plan;
  for (const Op& op : plan.ops) state_offsets_.push_back(state_offsets_.back() + plan.state_floats(op));
}

float* RecurrenceRunner::state_of(size_t index, const Batch& batch) const {
  float* all = batch.cache->state();
  if (batch.cache->extent().end == 0)
    std::fill(all + state_offsets_[index], all + state_offsets_[index + 1], 0.0f);
  return all + state_offsets_[index];
}

void RecurrenceRunner::run(const ConvolutionOp& op, size_t index, const Batch& batch) const {
  const Buffer &in = context_.buffer(op.in), &out = context_.buffer(op.out);
  float* state = state_of(index, batch);
  const size_t past = op.length - 1;
  context_.pool.run(divide_up(in.width, kChannelsPerChunk), [&](size_t chunk, size_t) {
    const size_t first = chunk * kChannelsPerChunk, count = std::min(kChannelsPerChunk, in.width - first);
    // The state's rows, and then the batch's.
    const auto input = [&](size_t row) {
      return (row < past ? state + row * in.stride() : batch.row(in, row - past)) + first;
    };
    Convolution how = {.taps = context_.data(op.taps) + sizeof(float) * first,
                       .length = op.length,
                       .tap_stride = in.width,
                       .bias = op.bias ? context_.data(op.bias) + sizeof(float) * first : nullptr};
    for (size_t row = 0; row < batch.rows(); ++row) {
      for (size_t tap = 0; tap < op.length; ++tap) how.rows[tap] = input(row + tap);
      float* result = batch.row(out, row) + first;
      context_.kernels.convolve(how, count, result);
      if (op.activation != Activation::kNone)
        context_.kernels.gate[static_cast<size_t>(op.activation)](result, nullptr, count, result);
    }
    for (size_t row = 0; row < past; ++row) std::copy_n(input(batch.rows() + row), count, input(row));
  });
}

void RecurrenceRunner::run(const DeltaOp& op, size_t index, const Batch& batch) const {
  float* state = state_of(index, batch);
  const size_t head_floats = round_up(op.value_size, DeltaStrip::kColumns) * op.key_size;
  context_.pool.run(context_.buffer(op.steps).width, [&](size_t head, size_t thread) {
    for (size_t first = 0; first < batch.rows(); first += kDeltaTokens) {
      run_head(op, batch, head, {first, std::min(kDeltaTokens, batch.rows() - first)},
               state + head * head_floats, thread);
    }
  });
}

void RecurrenceRunner::run_head(const DeltaOp& op, const Batch& batch, size_t head, Rows rows, float* state,
                                size_t thread) const {
  const Buffer &mixed = context_.buffer(op.mixed), &steps = context_.buffer(op.steps);
  const Buffer& out = context_.buffer(op.out);
  const size_t size = op.key_size, key_width = op.key_heads * size;
  const size_t key_offset = head / (steps.width / op.key_heads) * size;
  const float rate = std::exp(load<float>(context_.data(op.log_rates) + sizeof(float) * head));
  const auto step_bias = load<float>(context_.data(op.step_bias) + sizeof(float) * head);

  // A vector of unit length is one of unit mean square, over sqrt(size). Queries are divided by that again.
  const float share = 1 / static_cast<float>(size);
  const Normalisation for_queries = {.epsilon = kUnitEpsilon * share, .scale = share};
  const Normalisation for_keys = {.epsilon = kUnitEpsilon * share, .scale = std::sqrt(share)};
  float* queries = unit_vectors_[thread];
  float* keys = queries + kDeltaTokens * size;
  float decays[kDeltaTokens], strengths[kDeltaTokens];
  for (size_t token = 0; token < rows.count; ++token) {
    const size_t row = rows.first + token;
    const float* query = batch.row(mixed, row) + key_offset;
    context_.kernels.normalise(query, size, for_queries, queries + token * size);
    context_.kernels.normalise(query + key_width, size, for_keys, keys + token * size);
    // Nothing is left at e^-60 either, and subnormal numbers are slow.
    decays[token] = std::exp(std::max(-rate * softplus(batch.row(steps, row)[head] + step_bias), -60.0f));
    strengths[token] = 1 / (1 + std::exp(-batch.row(context_.buffer(op.strengths), row)[head]));
  }
  for (size_t column = 0; column < op.value_size; column += DeltaStrip::kColumns) {
    const size_t at = head * op.value_size + column;
    context_.kernels.delta_rule({.state = state + column * size,
                                 .key_size = size,
                                 .tokens = rows.count,
                                 .queries = queries,
                                 .keys = keys,
                                 .key_stride = size,
                                 .decays = decays,
                                 .strengths = strengths,
                                 .columns = std::min(DeltaStrip::kColumns, op.value_size - column),
                                 .values = batch.row(mixed, rows.first) + 2 * key_width + at,
                                 .value_stride = mixed.stride(),
                                 .out = batch.row(out, rows.first) + at,
                                 .out_stride = out.stride()});
  }
}

}  // namespace linnet
