#include "backends/cpu/state_journal.h"

namespace linnet {
namespace {

constexpr size_t kFloatsPerCopy = size_t{16} << 10;

std::vector<BufferId> recurrent_inputs(const Op& op) {
  if (const auto* delta = std::get_if<DeltaOp>(&op)) return {delta->mixed, delta->steps, delta->strengths};
  return {std::get<ConvolutionOp>(op).in};
}

}  // namespace

StateJournal::StateJournal(const CpuContext& context, Scratch& scratch) : context_(context) {
  const Plan& plan = context.program.plan;
  const size_t rows = context.options.trial_rows;
  size_t offset = 0;
  for (const Op& op : plan.ops) {
    Entry& entry = entries_.emplace_back(Entry{offset, rows > 1 ? plan.state_floats(op) : 0});
    if (entry.floats == 0) continue;
    offset += entry.floats;
    entry.state = scratch.take<float>(entry.floats);
    for (const BufferId id : recurrent_inputs(op))
      entry.inputs.push_back({id, scratch.take<float>(rows * context.buffer(id).stride())});
  }
}

void StateJournal::copy_state(const float* from, size_t floats, float* to) const {
  context_.pool.run(divide_up(floats, kFloatsPerCopy), [&](size_t chunk, size_t) {
    const size_t first = chunk * kFloatsPerCopy;
    std::copy_n(from + first, std::min(kFloatsPerCopy, floats - first), to + first);
  });
}

void StateJournal::record(size_t index, const Batch& trial) const {
  const Entry& entry = entries_[index];
  if (entry.floats == 0) return;
  copy_state(trial.cache->state() + entry.offset, entry.floats, entry.state);
  for (const Input& input : entry.inputs) {
    const Buffer& buffer = context_.buffer(input.buffer);
    std::copy_n(trial.row(buffer, 0), trial.rows() * buffer.stride(), input.rows);
  }
}

bool StateJournal::restore(size_t index, const Batch& kept) const {
  const Entry& entry = entries_[index];
  if (entry.floats == 0) return false;
  copy_state(entry.state, entry.floats, kept.cache->state() + entry.offset);
  for (const Input& input : entry.inputs) {
    const Buffer& buffer = context_.buffer(input.buffer);
    std::copy_n(input.rows, kept.rows() * buffer.stride(), kept.row(buffer, 0));
  }
  return true;
}

}  // namespace linnet
