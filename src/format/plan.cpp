#include "format/plan.h"

#include <algorithm>

#include "kernels/kernels.h"

namespace linnet {

size_t Plan::arena_floats_per_token() const {
  size_t end = 0;
  for (const Buffer& buffer : buffers) end = std::max(end, buffer.offset + buffer.stride());
  return end;
}

std::optional<TensorId> Plan::head_rows() const {
  const auto* last = std::get_if<HeadOp>(&ops.back());
  return last ? std::optional(last->table.rows) : std::nullopt;
}

size_t Plan::vocabulary() const {
  return tensors[head_rows() ? *head_rows() : std::get<EmbedOp>(ops.front()).table.rows].rows;
}

std::vector<TensorId> Plan::untied_embeddings() const {
  std::vector<TensorId> tables;
  for (const Op& op : ops) {
    const auto* embed = std::get_if<EmbedOp>(&op);
    if (embed && embed->table.rows != head_rows()) tables.push_back(embed->table.rows);
  }
  return tables;
}

size_t Plan::tail() const {
  const auto leaves_something = [&](const Op& op) {
    const auto* attention = std::get_if<AttentionOp>(&op);
    return attention ? attention->keys.has_value() : state_floats(op) > 0;
  };
  size_t index = ops.size() - 1;
  while (index > 0 && !leaves_something(ops[index])) --index;
  return index;
}

size_t Plan::state_floats(const Op& op) const {
  if (const auto* convolution = std::get_if<ConvolutionOp>(&op))
    return (convolution->length - 1) * buffers[convolution->in].stride();
  const auto* delta = std::get_if<DeltaOp>(&op);
  if (!delta) return 0;
  return buffers[delta->steps].width * round_up(delta->value_size, DeltaStrip::kColumns) * delta->key_size;
}

size_t Plan::state_floats() const {
  size_t floats = 0;
  for (const Op& op : ops) floats += state_floats(op);
  return floats;
}

size_t Plan::longest_text() const {
  size_t tokens = kSpanTokens;
  for (const Op& op : ops) {
    if (const auto* embed = std::get_if<EmbedOp>(&op); embed && embed->by_position)
      tokens = std::min<size_t>(tokens, tensors[embed->table.rows].rows);
  }
  return tokens;
}

void for_each_tensor(Op& op, const std::function<void(TensorId&)>& visit) {
  const auto optional = [&](std::optional<TensorId>& id) {
    if (id) visit(*id);
  };
  const auto input = [&](Input& in) {
    optional(in.gain);
    optional(in.shift);
    optional(in.norm_weight);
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
                          optional(embed.bias);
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
                        [&](NormOp& norm) {
                          optional(norm.gain);
                          optional(norm.bias);
                          optional(norm.scale);
                        },
                        [&](ConvolutionOp& convolution) {
                          visit(convolution.taps);
                          optional(convolution.bias);
                        },
                        [&](DeltaOp& delta) {
                          visit(delta.log_rates);
                          visit(delta.step_bias);
                        },
                        [](TextAttentionOp&) {}, [](GateOp&) {}, [](PoolOp&) {},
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
  BufferUse use;
  const auto note = [&](std::initializer_list<std::optional<BufferId>> reads, std::vector<BufferId> writes,
                        bool accumulates = false) {
    use = {accumulates ? writes : std::vector<BufferId>(), std::move(writes)};
    for (const std::optional<BufferId> id : reads) {
      if (id) use.reads.push_back(*id);
    }
  };
  std::visit(Overloaded{[&](const EmbedOp& it) { note({}, {it.out}, it.accumulate); },
                        [&](const LinearOp& it) { note({it.input.buffer}, it.outs, it.accumulate); },
                        [&](const GatedOp& it) { note({it.input.buffer}, {it.out}); },
                        [&](const AttentionOp& it) { note({it.queries, it.keys, it.values}, {it.out}); },
                        [&](const TextAttentionOp& it) { note({it.queries, it.keys, it.values}, {it.out}); },
                        [&](const NormOp& it) { note({it.in}, {it.out}, it.accumulate); },
                        [&](const GateOp& it) { note({it.gate, it.values}, {it.out}); },
                        [&](const ConvolutionOp& it) { note({it.in}, {it.out}); },
                        [&](const DeltaOp& it) { note({it.mixed, it.steps, it.strengths}, {it.out}); },
                        [&](const HeadOp& it) { note({it.input.buffer}, {}); },
                        [&](const PoolOp& it) { note({it.in}, {}); }},
             op);
  return use;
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
  if (whole_head || plan.is_encoder() || !plan.head().table.screen) return bytes;
  return bytes - plan.tensors[plan.head().table.rows].bytes();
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
