#include "backends/cpu/attention.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

constexpr size_t kQueryRows = 48;

}  // namespace

// One operation on one batch.
class AttentionRunner::Job {
 public:
  Job(AttentionRunner& runner, const AttentionOp& op, const Batch& batch)
      : runner_(runner),
        context_(runner.context_),
        op_(op),
        batch_(batch),
        shape_(context_.program.plan.caches[op.cache]),
        type_(static_cast<size_t>(batch.cache->type(op.cache))),
        pairs_(context_.program.plan.ropes[op.rope].frequencies.size()),
        group_(context_.buffer(op.queries).width / (shape_.heads * shape_.head_size)),
        padded_(round_up(shape_.head_size, 16)),
        stride_(padded_ + AttentionSpan::kExtraFloats) {}

  // A few tokens: a chunk is one span of one head, and first writes the new tokens that fall in it.
  void run_by_spans(Rows rows) const {
    const size_t spans = span_of(batch_.rows() - 1) + 1;
    const auto results = [&](size_t head, size_t span) {
      return &runner_.span_results_[(head * spans + span) * rows.count * group_ * stride_];
    };
    context_.pool.run(shape_.heads * spans, [&](size_t chunk, size_t thread) {
      const size_t head = chunk / spans, span = chunk % spans;
      for (size_t row = 0; row < batch_.rows(); ++row) {
        if (span_of(row) == span) write(head, row);
      }
      load_queries(head, rows, thread);
      attend(head, rows, span, results(head, span), thread);
    });
    for (size_t head = 0; head < shape_.heads; ++head) {
      for (size_t span = 1; span < spans; ++span) merge(rows, span, results(head, span), results(head, 0));
      finish(head, rows, results(head, 0));
    }
  }

  // Many tokens: all are written, and then a chunk is some tokens' queries for one head.
  void run_by_tokens(Rows rows) const {
    const size_t first_tile = batch_.position / kTileTokens;
    const size_t tiles = divide_up(batch_.position + batch_.rows(), kTileTokens) - first_tile;
    context_.pool.run(shape_.heads * tiles, [&](size_t chunk, size_t) {
      const size_t start = (first_tile + chunk / shape_.heads) * kTileTokens;
      const size_t end = std::min(start + kTileTokens - batch_.position, batch_.rows());
      for (size_t row = std::max(start, batch_.position) - batch_.position; row < end; ++row)
        write(chunk % shape_.heads, row);
    });
    const size_t step = std::max<size_t>(1, kQueryRows / group_), pieces = divide_up(rows.count, step);
    context_.pool.run(shape_.heads * pieces, [&](size_t chunk, size_t thread) {
      const size_t head = chunk / pieces, first = chunk % pieces * step;
      const Rows piece = {rows.first + first, std::min(step, rows.count - first)};
      float* running = runner_.results_[thread];
      float* latest = running + runner_.query_rows_ * stride_;
      load_queries(head, piece, thread);
      attend(head, piece, 0, running, thread);
      for (size_t span = 1; span <= span_of(piece.first + piece.count - 1); ++span) {
        attend(head, piece, span, latest, thread);
        merge(piece, span, latest, running);
      }
      finish(head, piece, running);
    });
  }

 private:
  size_t span_of(size_t row) const { return (batch_.position + row) / kSpanTokens; }

  // How many of the queries of `rows` come before `span`, and so do not see it.
  size_t queries_before(Rows rows, size_t span) const {
    const size_t position = batch_.position + rows.first;
    return std::min(rows.count, std::max(span * kSpanTokens, position) - position) * group_;
  }

  float* head_in(BufferId buffer, size_t row, size_t head) const {
    return batch_.row(context_.buffer(buffer), row) + head * shape_.head_size;
  }

  void write(size_t head, size_t row) const {
    float key[kMaxHeadSize];
    context_.kernels.rope(head_in(op_.keys, row, head), shape_.head_size, runner_.angles_[row], pairs_, 1,
                          key);
    const size_t position = batch_.position + row;
    context_.kernels.cache_store[type_](key, head_in(op_.values, row, head), shape_.head_size,
                                        position % kTileTokens,
                                        batch_.cache->tile(op_.cache, head, position));
  }

  // Queries are in the order [token][head of the group].
  void load_queries(size_t head, Rows rows, size_t thread) const {
    for (size_t query = 0; query < rows.count * group_; ++query) {
      const size_t row = rows.first + query / group_;
      context_.kernels.rope(head_in(op_.queries, row, head * group_ + query % group_), shape_.head_size,
                            runner_.angles_[row], pairs_, op_.scale,
                            runner_.queries_[thread] + query * shape_.head_size);
    }
  }

  void attend(size_t head, Rows rows, size_t span, float* results, size_t thread) const {
    const size_t skipped = queries_before(rows, span), start = span * kSpanTokens;
    AttentionSpan::Visible* visible = runner_.visible_[thread];
    AttentionSpan work = {.head_size = shape_.head_size,
                          .queries = runner_.queries_[thread] + skipped * shape_.head_size,
                          .visible = visible,
                          .rows = rows.count * group_ - skipped,
                          .results = results + skipped * stride_};
    if (work.rows == 0) return;
    for (size_t i = 0; i < work.rows; ++i) {
      const size_t position = batch_.position + rows.first + (skipped + i) / group_;
      visible[i] = {0, static_cast<uint32_t>(std::min(kSpanTokens, position + 1 - start))};
    }
    for (size_t at = 0; at < visible[work.rows - 1].end; at += kTileTokens) {
      work.tiles[at / kTileTokens] = batch_.cache->tile(op_.cache, head, start + at);
    }
    context_.kernels.attend[type_](work);
  }

  void merge(Rows rows, size_t span, const float* latest, float* running) const {
    for (size_t query = queries_before(rows, span); query < rows.count * group_; ++query) {
      const float* from = latest + query * stride_;
      float* into = running + query * stride_;
      float& largest = into[padded_ + AttentionSpan::kLargestScore];
      const float gap = from[padded_ + AttentionSpan::kLargestScore] - largest;
      const float shrink = std::exp(-std::abs(gap));
      const float keep = gap > 0 ? shrink : 1, add = gap > 0 ? 1 : shrink;
      if (gap > 0) largest = from[padded_ + AttentionSpan::kLargestScore];
      float& sum = into[padded_ + AttentionSpan::kWeightSum];
      sum = keep * sum + add * from[padded_ + AttentionSpan::kWeightSum];
      context_.kernels.scale_add(into, keep, as_bytes(from), add, padded_);
    }
  }

  void finish(size_t head, Rows rows, const float* results) const {
    for (size_t query = 0; query < rows.count * group_; ++query, results += stride_) {
      float* out = head_in(op_.out, rows.first + query / group_, head * group_ + query % group_);
      context_.kernels.scale(results, 1 / results[padded_ + AttentionSpan::kWeightSum], shape_.head_size,
                             out);
    }
  }

  AttentionRunner& runner_;
  const CpuContext& context_;
  const AttentionOp& op_;
  const Batch& batch_;
  const CacheShape shape_;
  const size_t type_, pairs_, group_, padded_, stride_;
};

AttentionRunner::Sizes AttentionRunner::sizes_of(const Plan& plan) {
  Sizes sizes;
  for (const Op& op : plan.ops) {
    const auto* attention = std::get_if<AttentionOp>(&op);
    if (!attention) continue;
    const CacheShape& shape = plan.caches[attention->cache];
    const size_t query_heads = plan.buffers[attention->queries].width / shape.head_size;
    sizes = {std::max<size_t>(sizes.head_size, shape.head_size),
             std::max(sizes.group, query_heads / shape.heads), std::max(sizes.query_heads, query_heads)};
  }
  return sizes;
}

AttentionRunner::AttentionRunner(const CpuContext& context)
    : context_(context),
      sizes_(sizes_of(context.program.plan)),
      query_rows_(std::max(kQueryRows, kSweepTokens * sizes_.group)),
      angles_(context.options.batch, sizes_.head_size),
      queries_(context.pool.threads(), query_rows_ * sizes_.head_size),
      results_(context.pool.threads(), 2 * query_rows_ * sizes_.result_floats()),
      visible_(context.pool.threads(), query_rows_),
      span_results_(sizes_.query_heads * divide_up(context.options.context, kSpanTokens) * kSweepTokens *
                    sizes_.result_floats()) {}

void AttentionRunner::turn_to(uint32_t index, const Batch& batch) {
  const Turned wanted = {index, batch.position, batch.rows(), batch.long_sequence};
  if (std::exchange(turned_, wanted) == wanted) return;
  const Rope& rope = context_.program.plan.ropes[index];
  const auto& frequencies =
      batch.long_sequence && !rope.long_frequencies.empty() ? rope.long_frequencies : rope.frequencies;
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (size_t i = 0; i < frequencies.size(); ++i) {
      // In single precision, as the model was trained.
      const float angle = static_cast<float>(batch.position + row) * frequencies[i];
      angles_[row][i] = std::cos(angle) * rope.magnitude;
      angles_[row][frequencies.size() + i] = std::sin(angle) * rope.magnitude;
    }
  }
}

void AttentionRunner::run(const AttentionOp& op, const Batch& batch, Rows rows) {
  turn_to(op.rope, batch);
  const Job job(*this, op, batch);
  if (batch.rows() <= kSweepTokens) {
    job.run_by_spans(rows);
  } else {
    job.run_by_tokens(rows);
  }
}

}  // namespace linnet
