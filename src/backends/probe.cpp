#include "backends/probe.h"

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/mix.h"
#include "kernels/head_codec.h"

namespace linnet {
namespace {

constexpr size_t kProbeContext = 4 * kTileTokens, kProbePast = 3 * kTileTokens - 1;
constexpr size_t kProbePrefillRows = kSweepTokens + 4, kProbeDecodeRows = 3;
// Of what a segment adds to a row. The CPU's int8 attention and an accelerator's halves stay well within it.
constexpr double kProbeTolerance = 0.05;

// With a variance of 1.
void fill_with_noise(std::span<float> values, uint64_t seed) {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<int16_t>(mix_bits((seed << 20) + i)) / 18919.0f;
}

// `start` may be null.
Status require_agreement(std::span<const float> found, const float* expected, const float* start,
                         std::string_view what) {
  double error = 0, size = 1e-20;
  for (size_t i = 0; i < found.size(); ++i) {
    error += std::pow(double{found[i]} - expected[i], 2);
    size += std::pow(double{expected[i]} - (start ? start[i] : 0), 2) + 1e-9 * expected[i] * expected[i];
  }
  if (!std::isfinite(error)) return fail(ErrorCode::kNumerical, "its probe gave NaN or infinity in ", what);
  const double share = std::sqrt(error / size);
  if (share <= kProbeTolerance) return {};
  return fail(ErrorCode::kNumerical, "its probe disagrees with the CPU by ", std::round(100 * share), "% in ",
              what);
}

}  // namespace

Probe::Probe(const CpuContext& session)
    : context_{session.program,
               session.kernels,
               session.pool,
               {kProbePrefillRows, kProbeContext, true, session.options.cache}},
      plan_(session.program.plan),
      tokens_(kProbePrefillRows) {}

Result<std::unique_ptr<Probe>> Probe::create(const CpuContext& session) {
  auto probe = std::make_unique<Probe>(session);
  const Plan& plan = probe->plan_;
  LINNET_ASSIGN(
      probe->cache_,
      KvCache::create(probe->pages_, {plan.caches, session.options.cache, {kProbeContext, 2 * kTileTokens}}));
  LINNET_ASSIGN(probe->cpu_, make_cpu_backend(probe->context_));
  const size_t floats = kProbePrefillRows * plan.arena_floats_per_token();
  LINNET_ASSIGN(probe->arenas_, Mapping::anonymous(3 * floats * sizeof(float)));
  auto* arena = reinterpret_cast<float*>(probe->arenas_.data());
  for (Batch* batch : {&probe->found_, &probe->spare_, &probe->expected_})
    *batch = {.cache = probe->cache_.get(), .arena = std::exchange(arena, arena + floats)};
  while (const size_t left = kProbePast - probe->cache_->length())
    probe->write_past(probe->cache_->prepare(std::min(left, kTileTokens)));
  return probe;
}

// They start a tile.
void Probe::write_past(size_t count) {
  const size_t tile = cache_->length() / kTileTokens;
  for (const Paging::Layer& layer : paging().layers) {
    const HeadCodec codec(context_.kernels, layer.type, layer.shape.head_size);
    for (size_t head = 0; head < layer.shape.heads; ++head) {
      float noise[2 * kMaxHeadSize + kTileTokens];
      fill_with_noise(std::span(noise).first(2 * codec.width() + kTileTokens), 4 * head + tile);
      for (size_t slot = 0; slot < count; ++slot)
        codec.store(noise + slot, noise + codec.width() + slot, slot,
                    cache_->tile(layer.written(), head, tile));
      uint8_t* codes = tile == 2 ? cache_->tile(layer.stored, head, 1) : nullptr;
      if (codes && layer.type.kind == CacheKind::kCodes)
        context_.kernels.compress_tile({layer.type, codec.width()}, cache_->tile(layer.exact, head, 1),
                                       codes);
    }
  }
  cache_->commit(count);
}

Status Probe::offer(Accelerator::Runner& runner, const Accelerator::Task& task) {
  cache_->commit(0);
  const size_t rows = cache_->prepare(task.is_decode ? kProbeDecodeRows : kProbePrefillRows);
  for (Batch* batch : {&found_, &spare_, &expected_}) {
    batch->tokens = std::span(tokens_).first(rows);
    batch->outputs = rows;
  }
  const Crossing crossing(plan_, task.segment);
  for (const BufferId id : crossing.inputs) {
    for (size_t row = 0; row < rows; ++row)
      fill_with_noise({spare_.row(plan_.buffers[id], row), plan_.buffers[id].width}, (id + 1) << 12 | row);
  }
  for (const Batch* batch : {&found_, &expected_}) copy_buffers(plan_, crossing.inputs, spare_, *batch);
  const std::atomic<bool> never = false;
  return runner.run(0, found_, spare_, never);
}

std::vector<float> Probe::read_cache(Segment segment) const {
  std::vector<float> all;
  for (size_t index = segment.first; index < segment.end; ++index) {
    const auto* op = std::get_if<AttentionOp>(&plan_.ops[index]);
    if (!op || !op->keys) continue;
    const Paging::Layer& layer = paging().layers[op->cache];
    const HeadCodec codec(context_.kernels, layer.type, layer.shape.head_size);
    float query[kMaxHeadSize];
    fill_with_noise(query, index);
    context_.kernels.scale(query, op->scale / 4, codec.width(), query);
    const AttentionSpan::Visible visible = {kProbePast, static_cast<uint32_t>(kProbePast + found_.rows())};
    const size_t padded = round_up(codec.width(), 16);
    for (size_t head = 0; head < layer.shape.heads; ++head) {
      float result[kMaxHeadSize + AttentionSpan::kExtraFloats];
      AttentionSpan span = {.queries = query, .visible = &visible, .rows = 1, .results = result};
      for (const size_t tile : {2, 3}) span.tiles[tile] = cache_->tile(layer.written(), head, tile);
      codec.attend(span, layer.type.kind == CacheKind::kCodes);
      all.insert(all.end(), result, result + codec.width());
      all.push_back(result[padded + AttentionSpan::kLargestScore]);
    }
  }
  return all;
}

Status Probe::judge(Segment segment) {
  const std::vector<float> cached = read_cache(segment);
  cpu_->run(expected_, segment.first, segment.end);
  const Crossing crossing(plan_, segment);
  for (const BufferId id : crossing.outputs) {
    const Buffer& buffer = plan_.buffers[id];
    const bool is_input = std::ranges::count(crossing.inputs, id) > 0;
    for (size_t row = 0; row < found_.rows(); ++row) {
      LINNET_TRY(require_agreement({found_.row(buffer, row), buffer.width}, expected_.row(buffer, row),
                                   is_input ? spare_.row(buffer, row) : nullptr, "an output"));
    }
  }
  return require_agreement(cached, read_cache(segment).data(), nullptr, "the cache");
}

}  // namespace linnet
