#include "faulty_accelerator.h"

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

struct NoWeights final : Accelerator::Weights {
  uint64_t bytes() const override { return FaultyAccelerator::kWeightBytes; }
};

class FaultyRunner final : public Accelerator::Runner {
 public:
  FaultyRunner(FaultyAccelerator& owner, const Program& program, const Kernels& kernels, const Paging& paging,
               std::vector<Accelerator::Task> tasks)
      : owner_(owner), plan_(program.plan), tasks_(std::move(tasks)) {
    CpuOptions options = {256, 1024};
    for (const Paging::Layer& layer : paging.layers) options.cache.push_back(layer.type);
    cpu_ = must(make_cpu_backend({program, kernels, pool_, options}));
    ++owner_.runners;
  }
  ~FaultyRunner() override {
    cpu_.reset();
    tasks_.clear();
    --owner_.runners;
  }

  Status run(size_t task, const Batch& batch, const Batch&, const std::atomic<bool>& cancelled) override {
    const Segment segment = tasks_[task].segment;
    ++owner_.runs;
    Batch every_row = batch;
    every_row.outputs = batch.rows();
    every_row.is_trial = false;
    cpu_->run(every_row, segment.first, segment.end);  // So that whatever follows has spoilt the inputs.
    if (owner_.on_run) owner_.on_run();
    if (cancelled) return Error{ErrorCode::kCancelled, "cancelled"};
    const Buffer& out = plan_.buffers[Crossing(plan_, segment).outputs.back()];
    float* last = batch.row(out, batch.rows() - 1);
    switch (segment.end > owner_.first_faulty_op ? owner_.fault.load() : Fault::kNone) {
      case Fault::kNone: break;
      case Fault::kWrongNumbers: std::swap_ranges(last, last + 4, last + 4); break;
      case Fault::kWrongCache: spoil_cache(segment, batch); break;
      case Fault::kNan: last[out.width - 1] = NAN; break;
      case Fault::kHang: owner_.end_of_hang.wait(); break;
      case Fault::kNoMemory: return fail(ErrorCode::kOutOfMemory, "the stand-in has no memory");
      case Fault::kLost: return fail(ErrorCode::kIo, "the stand-in is lost");
    }
    return {};
  }

 private:
  void spoil_cache(Segment segment, const Batch& batch) const {
    for (size_t index = segment.first; index < segment.end; ++index) {
      const auto* op = std::get_if<AttentionOp>(&plan_.ops[index]);
      if (!op) continue;
      const Paging::Place& place = batch.cache->paging().layers[op->cache].written();
      std::fill_n(batch.cache->tile(place, 0, (batch.cache->extent().end + batch.rows() - 1) / kTileTokens),
                  place.tile_bytes, 0);
    }
  }

  FaultyAccelerator& owner_;
  const Plan& plan_;
  std::vector<Accelerator::Task> tasks_;
  ThreadPool pool_{1};
  std::unique_ptr<Backend> cpu_;
};

}  // namespace

const char* FaultyAccelerator::objection(const Plan& plan, const Paging&, size_t op) const {
  const bool is_attention = std::holds_alternative<AttentionOp>(plan.ops[op]);
  return plan.state_floats(plan.ops[op]) > 0 || (is_attention && !has_attention_) ? "the stand-in lacks it"
                                                                                  : nullptr;
}

Result<std::unique_ptr<Accelerator::Weights>> FaultyAccelerator::load(const Program&, const Digest&,
                                                                      size_t op) {
  if (fault == Fault::kNoMemory && op >= first_faulty_op) throw std::bad_alloc();
  ++loads;
  return std::make_unique<NoWeights>();
}

Result<std::unique_ptr<Accelerator::Runner>> FaultyAccelerator::prepare(const Program& program,
                                                                        const Kernels& kernels,
                                                                        const Paging& paging,
                                                                        std::vector<Task> tasks) {
  return std::make_unique<FaultyRunner>(*this, program, kernels, paging, std::move(tasks));
}

}  // namespace linnet::testing
