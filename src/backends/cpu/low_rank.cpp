#include "backends/cpu/low_rank.h"

namespace linnet {

LowRankRunner::LowRankRunner(const CpuContext& context, Scratch& scratch)
    : context_(context),
      adapter_(context.options.adapter),
      rank_(adapter_ ? adapter_->most_rank : 0),
      columns_(adapter_ ? round_up(std::ranges::max(context.program.plan.buffers, {}, &Buffer::width).width,
                                   kBlockColumns)
                        : 0),
      inputs_(scratch, context.pool.threads(), kProductRows * columns_),
      reduced_(scratch, kMaxProjections, context.options.batch * rank_) {}

void LowRankRunner::prepare(const Batch& batch, Rows rows, const Input& input,
                            std::span<const TensorId> matrices) {
  if (!adapter_) return;
  pairs_ = {};
  std::ranges::transform(matrices, pairs_.begin(), [&](TensorId id) { return adapter_->pairs[id]; });
  if (pairs_ == decltype(pairs_)()) return;
  rows_ = rows.count;
  const Input plain = input.plain();
  const Buffer& buffer = context_.buffer(plain.buffer);
  const InputTransform transform = {plain.norm_epsilon.has_value(), plain.norm_epsilon.value_or(0),
                                    context_.data(plain.gain)};
  context_.pool.run(divide_up(rows_, kProductRows), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * kProductRows, count = std::min(kProductRows, rows_ - first);
    for (size_t row = 0; row < count; ++row) {
      context_.kernels.transform(batch.row(buffer, rows.first + first + row), buffer.width, transform,
                                 inputs_[thread] + row * columns_);
    }
    for (size_t place = 0; place < matrices.size(); ++place) {
      const AdapterPair* pair = pairs_[place];
      if (!pair) continue;
      float* reduced = reduced_[place] + first * rank_;
      context_.kernels.multiply_halves({inputs_[thread], columns_, count, adapter_->file + pair->down,
                                        pair->padded_rank(), pair->padded_rank(), pair->columns, reduced,
                                        rank_, false});
      for (size_t row = 0; row < count; ++row)
        context_.kernels.scale(reduced + row * rank_, pair->scale, pair->rank, reduced + row * rank_);
    }
  });
}

void LowRankRunner::add(size_t place, size_t first_panel, size_t panels, float* out, size_t stride) const {
  const AdapterPair* pair = pairs_[place];
  for (size_t first = 0; pair && first < rows_; first += kProductRows) {
    context_.kernels.multiply_halves(
        {reduced_[place] + first * rank_, rank_, std::min(kProductRows, rows_ - first),
         adapter_->file + pair->up + 2 * first_panel * kPanelRows, pair->padded_rows(), panels * kPanelRows,
         pair->rank, out + first * stride, stride, true});
  }
}

}  // namespace linnet
