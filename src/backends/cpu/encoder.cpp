#include "backends/cpu/encoder.h"

#include <array>
#include <cmath>
#include <numeric>

namespace linnet {
namespace {

constexpr size_t kTextQueries = 2 * kProductRows;
constexpr auto kTextCache = static_cast<size_t>(CacheKind::kF32);

size_t largest_text_head(const Plan& plan) {
  size_t size = 0;
  for (const Op& op : plan.ops) {
    if (const auto* attention = std::get_if<TextAttentionOp>(&op))
      size = std::max<size_t>(size, attention->head_size);
  }
  return size;
}

FloatTile text_tile(size_t head_size) {
  return FloatTile::of(CacheKind::kF32, head_size);
}

size_t text_result_floats(size_t head_size) {
  return text_tile(head_size).padded_head() + AttentionSpan::kExtraFloats;
}

Rows rows_of_text(const Batch& batch, size_t text) {
  return {batch.text_start(text), batch.text_ends[text] - batch.text_start(text)};
}

}  // namespace

EncoderRunner::EncoderRunner(const CpuContext& context, Scratch& scratch)
    : context_(context),
      head_size_(largest_text_head(context.program.plan)),
      tiles_(scratch, context.pool.threads(), kSpanTiles * text_tile(head_size_).bytes()),
      queries_(scratch, context.pool.threads(), kTextQueries * head_size_),
      results_(scratch, context.pool.threads(), kTextQueries * text_result_floats(head_size_)) {}

void EncoderRunner::attend(const TextAttentionOp& op, const Batch& batch) const {
  const size_t heads = context_.buffer(op.out).width / op.head_size;
  context_.pool.run(batch.text_ends.size() * heads, [&](size_t chunk, size_t thread) {
    attend(op, batch, rows_of_text(batch, chunk / heads), chunk % heads, thread);
  });
}

void EncoderRunner::attend(const TextAttentionOp& op, const Batch& batch, Rows text, size_t head,
                           size_t thread) const {
  const Kernels& kernels = context_.kernels;
  const size_t size = op.head_size, stride = text_result_floats(size);
  const auto head_in = [&](BufferId buffer, size_t token) {
    return batch.row(context_.buffer(buffer), text.first + token) + head * size;
  };
  std::array<AttentionSpan::Visible, kTextQueries> visible;
  visible.fill({0, static_cast<uint32_t>(text.count)});
  AttentionSpan span = {
      .head_size = size, .queries = queries_[thread], .visible = visible.data(), .results = results_[thread]};
  for (size_t token = 0; token < text.count; ++token) {
    uint8_t* tile = tiles_[thread] + token / kTileTokens * text_tile(size).bytes();
    span.tiles[token / kTileTokens] = tile;
    kernels.cache_store[kTextCache](head_in(op.keys, token), head_in(op.values, token), size,
                                    token % kTileTokens, tile);
  }
  for (size_t first = 0; first < text.count; first += kTextQueries) {
    span.rows = std::min(kTextQueries, text.count - first);
    for (size_t i = 0; i < span.rows; ++i)
      kernels.scale(head_in(op.queries, first + i), op.scale, size, queries_[thread] + i * size);
    kernels.attend[kTextCache](span);
    for (size_t i = 0; i < span.rows; ++i) {
      const float* result = span.results + i * stride;
      kernels.scale(result, 1 / result[text_tile(size).padded_head() + AttentionSpan::kWeightSum], size,
                    head_in(op.out, first + i));
    }
  }
}

void EncoderRunner::pool(const Batch& batch, float* out) const {
  const auto& op = std::get<PoolOp>(context_.program.plan.ops.back());
  const Buffer& in = context_.buffer(op.in);
  const Kernels& kernels = context_.kernels;
  for (size_t text = 0; text < batch.text_ends.size(); ++text, out += in.width) {
    const Rows rows = rows_of_text(batch, text);
    std::copy_n(batch.row(in, rows.first), in.width, out);
    for (size_t token = 1; token < rows.count && op.pooling != Pooling::kFirst; ++token) {
      const float* values = batch.row(in, rows.first + token);
      if (op.pooling == Pooling::kMean) {
        kernels.scale_add(out, 1, as_bytes(values), 1, in.width);
      } else {
        std::transform(out, out + in.width, values, out, [](float a, float b) { return std::max(a, b); });
      }
    }
    if (op.pooling == Pooling::kMean) kernels.scale(out, 1 / static_cast<float>(rows.count), in.width, out);
    if (!op.normalise) continue;
    const double length = std::sqrt(std::inner_product(out, out + in.width, out, 0.0));
    kernels.scale(out, static_cast<float>(1 / std::max(length, 1e-12)), in.width, out);
  }
}

}  // namespace linnet
