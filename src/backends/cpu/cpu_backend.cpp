#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/attention.h"
#include "backends/cpu/elementwise.h"
#include "backends/cpu/encoder.h"
#include "backends/cpu/linear.h"
#include "backends/cpu/recurrence.h"
#include "backends/cpu/state_journal.h"
#include "backends/cpu/vocabulary.h"

namespace linnet {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(CpuContext context, Mapping memory) : context_(std::move(context)), memory_(std::move(memory)) {}

  size_t scratch_bytes() const { return scratch_.bytes(); }

  void run(const Batch& batch, size_t first, size_t end) override {
    for (size_t index = first; index < end; ++index) {
      const size_t count = index < tail_ ? batch.rows() : batch.outputs;
      if (count == 0 && index > tail_) return;
      const Rows rows = {batch.rows() - count, count};
      if (batch.is_trial) journal_.record(index, batch);
      std::visit(Overloaded{[&](const EmbedOp& op) { vocabulary_.embed(op, batch, rows); },
                            [&](const LinearOp& op) { linear_.run(op, batch, rows); },
                            [&](const GatedOp& op) { linear_.run(op, batch, rows); },
                            [&](const AttentionOp& op) { attention_.run(op, batch, rows); },
                            [&](const TextAttentionOp& op) { encoder_.attend(op, batch); },
                            [&](const NormOp& op) { run_norm(context_, op, batch, rows); },
                            [&](const GateOp& op) { run_gate(context_, op, batch, rows); },
                            [&](const ConvolutionOp& op) { recurrence_.run(op, index, batch); },
                            [&](const DeltaOp& op) { recurrence_.run(op, index, batch); },
                            [](const HeadOp&) {}, [](const PoolOp&) {}},
                 context_.program.plan.ops[index]);
    }
  }

  void logits(const Batch& batch, size_t first_row, size_t count, float* out) override {
    vocabulary_.logits(batch, {first_row, count}, out);
  }

  void screen_logits(const Batch& batch, float* out) override { vocabulary_.screen(batch, out); }
  void refine_logits(size_t output, std::span<const Token> tokens, float* logits) override {
    vocabulary_.refine(output, tokens, logits);
  }

  void take_back(const Batch& kept) override {
    for (size_t index = 0; index < context_.program.plan.ops.size(); ++index) {
      if (journal_.restore(index, kept)) run(kept, index, index + 1);
    }
  }

  void pool(const Batch& batch, float* out) override { encoder_.pool(batch, out); }

  void release_memory() override {
    Mapping::zero({memory_.data(), memory_.bytes().size()});
    attention_.scratch_was_zeroed();
  }

 private:
  const CpuContext context_;
  const Mapping memory_;
  Scratch scratch_{memory_.data()};
  const size_t tail_ = context_.program.plan.tail();
  Multiplier multiplier_{context_, scratch_};
  LinearRunner linear_{context_, scratch_, multiplier_};
  AttentionRunner attention_{context_, scratch_};
  RecurrenceRunner recurrence_{context_, scratch_};
  StateJournal journal_{context_, scratch_};
  EncoderRunner encoder_{context_, scratch_};
  VocabularyRunner vocabulary_{context_, scratch_, multiplier_};
};

}  // namespace

Result<std::unique_ptr<Backend>> make_cpu_backend(const CpuContext& context) {
  LINNET_ASSIGN(Mapping memory, Mapping::anonymous(cpu_backend_bytes(context)));
  return std::make_unique<CpuBackend>(context, std::move(memory));
}

uint64_t cpu_backend_bytes(const CpuContext& context) {
  return CpuBackend(context, {}).scratch_bytes();
}

}  // namespace linnet
