#include "backends/segments.h"

#include <algorithm>
#include <bit>

namespace linnet {

std::vector<Segment> layers_of(const Plan& plan) {
  std::vector<size_t> handed_to(plan.ops.size());  // Floats for each token, by operation.
  const std::vector<Lifetime> lifetimes = buffer_lifetimes(plan);
  for (size_t id = 0; id < lifetimes.size(); ++id) {
    for (size_t op = lifetimes[id].last; op > lifetimes[id].first; --op)
      handed_to[op] += plan.buffers[id].width;
  }
  std::vector<Segment> layers;
  for (size_t op = 1, start = 1; op + 1 < plan.ops.size(); ++op) {
    if (handed_to[op] <= handed_to[start]) start = op;
    // A delta rule's convolution is part of its layer.
    const bool feeds_delta_rule = std::holds_alternative<ConvolutionOp>(plan.ops[op]) &&
                                  std::holds_alternative<DeltaOp>(plan.ops[op + 1]);
    if (feeds_delta_rule ||
        (!std::holds_alternative<AttentionOp>(plan.ops[op]) && !plan.state_floats(plan.ops[op])))
      continue;
    if (!layers.empty()) layers.back().end = start;
    layers.push_back({layers.empty() ? 1 : start, plan.ops.size() - 1});
    start = op + 1;
  }
  return layers;
}

Crossing::Crossing(const Plan& plan, Segment segment) {
  const auto has = [](const std::vector<BufferId>& ids, BufferId id) {
    return std::ranges::count(ids, id) > 0;
  };
  for (size_t op = segment.first; op < segment.end; ++op) {
    const BufferUse use = buffers_of(plan.ops[op]);
    for (const BufferId id : use.reads) {
      if (!has(outputs, id) && !has(inputs, id)) inputs.push_back(id);
    }
    for (const BufferId id : use.writes) {
      if (!has(outputs, id)) outputs.push_back(id);
    }
  }
  const std::vector<Lifetime> lifetimes = buffer_lifetimes(plan);
  std::erase_if(outputs, [&](BufferId id) { return lifetimes[id].last < segment.end; });
}

void copy_buffers(const Plan& plan, std::span<const BufferId> ids, const Batch& from, const Batch& to) {
  for (const BufferId id : ids) {
    const Buffer& buffer = plan.buffers[id];
    std::copy_n(from.row(buffer, 0), from.rows() * buffer.stride(), to.row(buffer, 0));
  }
}

bool are_finite(const Plan& plan, std::span<const BufferId> ids, const Batch& batch) {
  constexpr uint32_t kExponent = 0x7F800000;
  bool finite = true;
  for (const BufferId id : ids) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      for (const float value : std::span(batch.row(plan.buffers[id], row), plan.buffers[id].width))
        finite &= (std::bit_cast<uint32_t>(value) & kExponent) != kExponent;
    }
  }
  return finite;
}

}  // namespace linnet
