#include "backends/cpu/attention.h"

#include <algorithm>
#include <cmath>

#include "backends/rope.h"

namespace linnet {
namespace {

constexpr size_t kQueryRows = 48;
// The gap and the exact tiles cut a sequence's spans into at most this many more.
constexpr size_t kExtraPasses = 8;

}  // namespace

// One operation on one batch.
class AttentionRunner::Job {
 public:
  Job(AttentionRunner& runner, const AttentionOp& op, const Batch& batch)
      : runner_(runner),
        context_(runner.context_),
        op_(op),
        batch_(batch),
        cache_(*batch.cache),
        layer_(cache_.paging().layers[op.cache]),
        codec_(runner.codecs_[runner.codec_of_layer_[op.cache]]),
        first_slot_(cache_.extent().end),
        pairs_(context_.program.plan.ropes[op.rope].frequencies.size()),
        group_(context_.buffer(op.queries).width / (layer_.shape.heads * layer_.shape.head_size)),
        padded_(round_up(codec_.width(), 16)),
        stride_(padded_ + AttentionSpan::kExtraFloats) {}

  void run(Rows rows) const {
    const size_t tile = tile_of(0);
    const bool only_last_pass_reads_batch =
        tile == tile_of(batch_.rows() - 1) && cache_.extent().tiles_before_gap() <= tile;
    if (batch_.rows() <= kSweepTokens && rows.count > 0 && only_last_pass_reads_batch) {
      run_by_passes(rows);
    } else {
      run_by_tokens(rows);
    }
  }

 private:
  // A few tokens: a chunk is one pass of one head. Whichever thread ends a head's last merges them all.
  void run_by_passes(Rows rows) const {
    std::vector<Pass>& passes = runner_.passes_;
    passes.clear();
    for_each_pass(rows, [&](const Pass& pass) { passes.push_back(pass); });
    const size_t count = passes.size();
    const auto results = [&](size_t head, size_t pass) {
      return runner_.pass_results_ + (head * count + pass) * rows.count * group_ * stride_;
    };
    context_.pool.run(layer_.shape.heads * count, [&](size_t chunk, size_t thread) {
      const size_t head = chunk / count, index = chunk % count;
      if (index + 1 == count && op_.keys) {
        write(head, tile_of(0));
        compress_before(head, tile_of(0));
      }
      attend(head, rows, passes[index], results(head, index), thread);
      if (count > 1 && ++runner_.passes_done_[head] < count) return;
      if (count > 1) runner_.passes_done_[head] = 0;
      float* running = begin(rows, thread);
      for (size_t pass = 0; pass < count; ++pass) merge(rows, passes[pass], results(head, pass), running);
      finish(head, rows, running);
    });
  }

  // Many tokens: all are written, and then a chunk is the queries of some of a tile's tokens for one head.
  void run_by_tokens(Rows rows) const {
    const size_t heads = layer_.shape.heads, tiles = tile_of(batch_.rows() - 1) + 1 - tile_of(0);
    if (op_.keys) {
      context_.pool.run(heads * tiles,
                        [&](size_t chunk, size_t) { write(chunk % heads, tile_of(0) + chunk / heads); });
    }
    if (op_.keys && is_coded()) {
      context_.pool.run(heads * tiles, [&](size_t chunk, size_t) {
        compress_before(chunk % heads, tile_of(0) + chunk / heads);
      });
    }
    const size_t step = std::max<size_t>(1, kQueryRows / group_), pieces = divide_up(kTileTokens, step);
    context_.pool.run(heads * tiles * pieces, [&](size_t chunk, size_t thread) {
      const size_t head = chunk / (tiles * pieces), tile = tile_of(0) + chunk / pieces % tiles;
      const size_t start = tile * kTileTokens + chunk % pieces * step;
      const Rows piece = rows_within(rows, start, std::min(start + step, (tile + 1) * kTileTokens));
      if (piece.count == 0) return;
      float* running = begin(piece, thread);
      float* latest = running + runner_.query_rows_ * stride_;
      for_each_pass(piece, [&](const Pass& pass) {
        attend(head, piece, pass, latest, thread);
        merge(piece, pass, latest, running);
      });
      finish(head, piece, running);
    });
  }

  bool is_coded() const { return layer_.type.kind == CacheKind::kCodes; }
  size_t tile_of(size_t row) const { return (first_slot_ + row) / kTileTokens; }

  Rows rows_within(Rows rows, size_t first_slot, size_t end_slot) const {
    const size_t first = first_slot_ + rows.first, end = first + rows.count;
    const size_t from = std::clamp(first_slot, first, end);
    return {from - first_slot_, std::clamp(end_slot, first, end) - from};
  }

  size_t first_seen_by(size_t row) const {
    const size_t end = first_slot_ + row + 1;
    return end - std::min<size_t>(end, layer_.shape.window.value_or(end));
  }

  // For rows of one tile. What a query makes of each pass depends on its own slot alone.
  template <typename Visit>
  void for_each_pass(Rows rows, const Visit& visit) const {
    const Extent& extent = cache_.extent();
    const size_t recent = (std::max<size_t>(tile_of(rows.first), 2) - 1) * kTileTokens;
    for (const bool before_gap : {true, false}) {
      const size_t first = std::max(first_seen_by(rows.first), before_gap ? 0 : extent.gap_end);
      const size_t end = before_gap ? extent.gap_first : first_slot_ + rows.first + rows.count;
      for (size_t at = first; at < end;) {
        Pass pass = {at, std::min(end, round_up(at + 1, kSpanTokens)), false, before_gap};
        if (is_coded()) {
          pass.exact = at < kTileTokens || at >= recent;
          pass.end = std::min(pass.end, at < kTileTokens ? kTileTokens : at < recent ? recent : end);
        }
        visit(pass);
        at = pass.end;
      }
    }
  }

  // A window may have left the pass behind for the later rows.
  size_t queries_that_see(Rows rows, const Pass& pass) const {
    while (rows.count > 0 && first_seen_by(rows.first + rows.count - 1) >= pass.end) --rows.count;
    return rows.count * group_;
  }

  float* head_in(BufferId buffer, size_t row, size_t head) const {
    return batch_.row(context_.buffer(buffer), row) + head * layer_.shape.head_size;
  }
  const uint8_t* gain_of(std::optional<TensorId> gains, size_t head) const {
    return gains ? context_.data(gains) + sizeof(float) * head * layer_.shape.head_size : nullptr;
  }

  void write(size_t head, size_t tile) const {
    const Rows rows = rows_within({0, batch_.rows()}, tile * kTileTokens, (tile + 1) * kTileTokens);
    uint8_t* target = cache_.tile(layer_.written(), head, tile);
    for (size_t row = rows.first; row < rows.first + rows.count; ++row) {
      float key[kMaxHeadSize], value[kMaxHeadSize];
      context_.kernels.rope(head_in(*op_.keys, row, head), codec_.head_size(), runner_.angles_[row], pairs_,
                            1, key);
      codec_.enter(key, gain_of(op_.key_gain, head), key);
      codec_.enter(head_in(*op_.values, row, head), nullptr, value);
      codec_.store(key, value, (first_slot_ + row) % kTileTokens, target);
    }
  }

  // A tile is coded as the next begins, while its exact page is still there.
  void compress_before(size_t head, size_t tile) const {
    if (!is_coded() || tile < 2 || tile * kTileTokens < first_slot_) return;
    if (uint8_t* codes = cache_.tile(layer_.stored, head, tile - 1))
      context_.kernels.compress_tile({layer_.type, codec_.width()}, cache_.tile(layer_.exact, head, tile - 1),
                                     codes);
  }

  // In the order [token][head of the group].
  const float* queries(size_t head, Rows rows, bool before_gap, size_t thread) const {
    float* all = runner_.queries_[thread];
    const Loaded wanted = {runner_.jobs_, head, rows.first, before_gap};
    if (std::exchange(*runner_.loaded_[thread], wanted) == wanted) return all;
    const Slices<float>& angles = before_gap ? runner_.angles_before_gap_ : runner_.angles_;
    for (size_t query = 0; query < rows.count * group_; ++query) {
      const size_t row = rows.first + query / group_;
      float* out = all + query * codec_.width();
      context_.kernels.rope(head_in(op_.queries, row, head * group_ + query % group_), codec_.head_size(),
                            angles[row], pairs_, op_.scale, out);
      codec_.enter(out, gain_of(op_.query_gain, head), out);
    }
    return all;
  }

  void attend(size_t head, Rows rows, const Pass& pass, float* results, size_t thread) const {
    const size_t start = pass.first / kSpanTokens * kSpanTokens;
    AttentionSpan::Visible* visible = runner_.visible_[thread];
    AttentionSpan span = {.queries = queries(head, rows, pass.before_gap, thread),
                          .visible = visible,
                          .rows = queries_that_see(rows, pass),
                          .results = results,
                          .cap = op_.cap.value_or(0)};
    for (size_t i = 0; i < span.rows; ++i) {
      const size_t row = rows.first + i / group_;
      visible[i] = {static_cast<uint32_t>(std::max(pass.first, first_seen_by(row)) - start),
                    static_cast<uint32_t>(std::min(pass.end, first_slot_ + row + 1) - start)};
    }
    for (size_t tile = pass.first / kTileTokens; tile * kTileTokens < pass.end; ++tile)
      span.tiles[tile % kSpanTiles] = cache_.tile(pass.exact ? layer_.exact : layer_.stored, head, tile);
    codec_.attend(span, pass.exact);
  }

  // The thread's running results, for queries that have seen nothing yet.
  float* begin(Rows rows, size_t thread) const {
    float* running = runner_.results_[thread];
    std::fill_n(running, rows.count * group_ * stride_, 0.0f);
    for (size_t query = 0; query < rows.count * group_; ++query)
      running[query * stride_ + padded_ + AttentionSpan::kLargestScore] = -INFINITY;
    return running;
  }

  void merge(Rows rows, const Pass& pass, const float* latest, float* running) const {
    for (size_t query = 0, count = queries_that_see(rows, pass); query < count; ++query) {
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

  void finish(size_t head, Rows rows, float* results) const {
    for (size_t query = 0; query < rows.count * group_; ++query, results += stride_) {
      float* out = head_in(op_.out, rows.first + query / group_, head * group_ + query % group_);
      codec_.leave(results);
      context_.kernels.scale(results, 1 / results[padded_ + AttentionSpan::kWeightSum], codec_.head_size(),
                             out);
    }
  }

  AttentionRunner& runner_;
  const CpuContext& context_;
  const AttentionOp& op_;
  const Batch& batch_;
  const KvCache& cache_;
  const Paging::Layer& layer_;
  const HeadCodec& codec_;
  const size_t first_slot_, pairs_, group_, padded_, stride_;
};

AttentionRunner::Sizes AttentionRunner::sizes_of(const Plan& plan) {
  Sizes sizes;
  for (const Op& op : plan.ops) {
    const auto* attention = std::get_if<AttentionOp>(&op);
    if (!attention) continue;
    const CacheShape& shape = plan.caches[attention->cache];
    const size_t query_heads = plan.buffers[attention->queries].width / shape.head_size;
    sizes = {std::max(sizes.width, round_up(shape.head_size, HeadRotation::kBlock)),
             std::max(sizes.group, query_heads / shape.heads), std::max(sizes.query_heads, query_heads)};
  }
  return sizes;
}

AttentionRunner::AttentionRunner(const CpuContext& context, Scratch& scratch)
    : context_(context),
      sizes_(sizes_of(context.program.plan)),
      query_rows_(std::max(kQueryRows, kSweepTokens * sizes_.group)),
      angles_(scratch, context.options.batch, sizes_.width),
      angles_before_gap_(scratch, context.options.batch, sizes_.width),
      queries_(scratch, context.pool.threads(), query_rows_ * sizes_.width),
      results_(scratch, context.pool.threads(), 2 * query_rows_ * sizes_.result_floats()),
      visible_(scratch, context.pool.threads(), query_rows_),
      loaded_(scratch, context.pool.threads(), 1),
      passes_done_(sizes_.query_heads) {
  const size_t passes = divide_up(context.options.context, kSpanTokens) + kExtraPasses;
  passes_.reserve(passes);
  pass_results_ = scratch.take<float>(sizes_.query_heads * passes * kSweepTokens * sizes_.result_floats());
  for (size_t layer = 0; layer < context.options.cache.size(); ++layer) {
    const CacheType type = context.options.cache[layer];
    const size_t head_size = context.program.plan.caches[layer].head_size;
    const auto known = std::ranges::find_if(codecs_, [&](const HeadCodec& codec) {
      return codec.type() == type && codec.head_size() == head_size;
    });
    codec_of_layer_.push_back(known - codecs_.begin());
    if (known == codecs_.end()) codecs_.emplace_back(context.kernels, type, head_size);
  }
}

void AttentionRunner::turn_to(uint32_t index, const Batch& batch) {
  const size_t first = batch.cache->extent().end, gap = batch.cache->extent().gap();
  const Turned wanted = {index, first, gap, batch.rows(), batch.long_sequence};
  const Rope& rope = context_.program.plan.ropes[index];
  if (rope.frequencies.empty() || std::exchange(turned_, wanted) == wanted) return;
  for (size_t row = 0; row < batch.rows(); ++row)
    write_rope_angles(rope, batch, row, angles_[row], angles_before_gap_[row]);
}

void AttentionRunner::run(const AttentionOp& op, const Batch& batch, Rows rows) {
  turn_to(op.rope, batch);
  ++jobs_;
  Job(*this, op, batch).run(rows);
}

}  // namespace linnet
