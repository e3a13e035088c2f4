#pragma once

#include "backends/backend.h"

namespace linnet {

// Operations [first, end) of a plan.
struct Segment {
  size_t first = 0, end = 0;
};

// A layer has one attention or recurrent operation, and begins where the least is handed on before that. The
// first embedding and the head are in none.
std::vector<Segment> layers_of(const Plan& plan);

// The buffers that a segment takes from the rest of the plan, and those that it hands on.
struct Crossing {
  Crossing(const Plan& plan, Segment segment);

  std::vector<BufferId> inputs, outputs;
};

// Between two batches with the same rows.
void copy_buffers(const Plan& plan, std::span<const BufferId> ids, const Batch& from, const Batch& to);
bool are_finite(const Plan& plan, std::span<const BufferId> ids, const Batch& batch);

}  // namespace linnet
