#include "format/plan.h"

#include <algorithm>

namespace linnet {

size_t Plan::arena_floats_per_token() const {
  size_t end = 0;
  for (const Buffer& buffer : buffers) end = std::max(end, buffer.offset + buffer.stride());
  return end;
}

std::optional<TensorId> Plan::untied_embedding() const {
  const auto* embed = std::get_if<EmbedOp>(&ops.front());
  const auto* last = std::get_if<HeadOp>(&ops.back());
  if (!embed || (last && embed->table.rows == last->table.rows)) return std::nullopt;
  return embed->table.rows;
}

size_t Plan::tail() const {
  size_t index = ops.size() - 1;
  while (index > 0 && !std::holds_alternative<AttentionOp>(ops[index])) --index;
  return index;
}

void for_each_tensor(Op& op, const std::function<void(TensorId&)>& visit) {
  const auto optional = [&](std::optional<TensorId>& id) {
    if (id) visit(*id);
  };
  const auto input = [&](Input& in) {
    optional(in.gain);
    optional(in.shift);
  };
  const auto projection = [&](Projection& part) {
    visit(part.weights);
    optional(part.bias);
  };
  const auto table = [&](Table& parts) {
    optional(parts.mean);
    optional(parts.screen);
    visit(parts.rows);
  };
  std::visit(Overloaded{[&](EmbedOp& embed) {
                          table(embed.table);
                          optional(embed.gain);
                        },
                        [&](LinearOp& linear) {
                          input(linear.input);
                          std::ranges::for_each(linear.projections, projection);
                        },
                        [&](GatedOp& gated) {
                          input(gated.input);
                          projection(gated.gate);
                          projection(gated.up);
                        },
                        [&](AttentionOp& attention) {
                          optional(attention.key_gain);
                          optional(attention.query_gain);
                        },
                        [&](HeadOp& head) {
                          input(head.input);
                          optional(head.bias);
                          table(head.table);
                        }},
             op);
}

std::vector<TensorId> tensors_of(Op op) {
  std::vector<TensorId> ids;
  for_each_tensor(op, [&](TensorId id) { ids.push_back(id); });
  return ids;
}

std::vector<TensorId> matrices_of(const Op& op) {
  if (const auto* gated = std::get_if<GatedOp>(&op)) return {gated->gate.weights, gated->up.weights};
  std::vector<TensorId> ids;
  if (const auto* linear = std::get_if<LinearOp>(&op)) {
    for (const Projection& projection : linear->projections) ids.push_back(projection.weights);
  }
  return ids;
}

const Input* input_of(const Op& op) {
  return std::visit(
      [](const auto& kind) -> const Input* {
        if constexpr (requires { kind.input; }) return &kind.input;
        return nullptr;
      },
      op);
}

BufferUse buffers_of(const Op& op) {
  return std::visit(
      Overloaded{[](const EmbedOp& embed) { return BufferUse{{}, {embed.out}}; },
                 [](const LinearOp& linear) {
                   BufferUse use = {{}, linear.outs};
                   if (linear.accumulate) use.reads = linear.outs;
                   use.reads.push_back(linear.input.buffer);
                   return use;
                 },
                 [](const GatedOp& gated) { return BufferUse{{gated.input.buffer}, {gated.out}}; },
                 [](const AttentionOp& attention) {
                   return BufferUse{{attention.queries, attention.keys, attention.values}, {attention.out}};
                 },
                 [](const HeadOp& head) { return BufferUse{{head.input.buffer}, {}}; }},
      op);
}

std::vector<Lifetime> buffer_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (size_t index = 0; index < plan.ops.size(); ++index) {
    const BufferUse use = buffers_of(plan.ops[index]);
    for (const auto* ids : {&use.reads, &use.writes}) {
      for (const BufferId id : *ids) lifetimes[id] = {std::min(lifetimes[id].first, index), index};
    }
  }
  return lifetimes;
}

uint64_t bytes_per_token(const Plan& plan, bool whole_head) {
  uint64_t bytes = 0;
  for (const Op& op : plan.ops) {
    if (std::holds_alternative<EmbedOp>(op)) continue;
    for (const TensorId id : tensors_of(op)) bytes += plan.tensors[id].bytes();
  }
  const Table& head = plan.head().table;
  return whole_head || !head.screen ? bytes : bytes - plan.tensors[head.rows].bytes();
}

double body_bits_per_weight(const Plan& plan) {
  double bytes = 0, weights = 0;
  for (const Op& op : plan.ops) {
    const std::vector<TensorId> matrices = matrices_of(op);
    for (const TensorId id : matrices) {
      bytes += plan.tensors[id].bytes();
      weights += double{1} * plan.tensors[id].rows * plan.tensors[id].columns;
    }
    if (matrices.empty()) continue;
    // A gain that holds a norm's weight would be there in any format.
    if (const Input& input = *input_of(op); input.gain && !input.norm_epsilon)
      bytes += plan.tensors[*input.gain].bytes();
  }
  return weights > 0 ? 8 * bytes / weights : 0;
}

}  // namespace linnet
