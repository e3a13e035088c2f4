#include "compiler/calibration/stream.h"

#include "backends/cpu/cpu_backend.h"

namespace linnet {

Result<Stream> Stream::create(const Plan& plan, std::vector<Sample> samples, Engine& engine) {
  Stream stream(plan, std::move(samples), engine);
  size_t tokens = 0;
  for (const Sample& sample : stream.samples_)
    stream.first_rows_.push_back(std::exchange(tokens, tokens + sample.size()));
  LINNET_ASSIGN(stream.arenas_, Mapping::anonymous(tokens * plan.arena_floats_per_token() * sizeof(float)));
  return stream;
}

Batch Stream::batch(size_t sample) const {
  return {.tokens = samples_[sample],
          .outputs = samples_[sample].size(),
          .long_sequence = plan_->long_after && samples_[sample].size() > *plan_->long_after,
          .arena = reinterpret_cast<float*>(arenas_.data()) +
                   first_rows_[sample] * plan_->arena_floats_per_token()};
}

Status Stream::advance(const Program& program, size_t op, const std::function<Status()>& proceed) {
  // A sample is one batch, so the cache need last only for this call, and only one layer of it is touched.
  LINNET_ASSIGN(KvCache cache, KvCache::create(plan_->caches, CacheType::kF32, kMaxSampleTokens));
  const auto backend =
      make_cpu_backend({program, engine_->kernels(), engine_->pool(), {kMaxSampleTokens, kMaxSampleTokens}});
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    LINNET_TRY(proceed());
    Batch work = batch(sample);
    work.cache = &cache;
    backend->run(work, op, op + 1);
  }
  return {};
}

void Stream::for_each_row(BufferId buffer, const std::function<void(const float*)>& visit) const {
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    const Batch work = batch(sample);
    for (size_t row = 0; row < work.rows(); ++row) visit(work.row(plan_->buffers[buffer], row));
  }
}

}  // namespace linnet
