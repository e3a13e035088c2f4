#include "engine/residency.h"

#include <algorithm>

namespace linnet {
namespace {

// Reading one byte of a file may map this much around it.
constexpr uint64_t kLargePageBytes = uint64_t{2} << 20;
// The directory as it is parsed and kept, the template and the tokenizer's patterns. Measured, with a margin.
constexpr uint64_t kModelBytes = uint64_t{512} << 10, kBytesPerTensor = 2048;

}  // namespace

Footprint Footprint::of(const Plan& plan, uint64_t file_bytes, bool streams) {
  uint64_t first = UINT64_MAX, end = 0, largest = 0;
  for (const Op& op : plan.ops) {
    uint64_t bytes = 0;
    // A table may follow a matrix, and is counted apart.
    if (std::holds_alternative<EmbedOp>(op)) first = UINT64_MAX;
    for (const TensorId id : matrices_of(op)) {
      const Tensor& tensor = plan.tensors[id];
      first = std::min(first, tensor.offset);
      end = std::max(end, tensor.offset + tensor.bytes());
      bytes += tensor.bytes();
    }
    largest = std::max(largest, bytes);
  }
  uint64_t absent = 0;
  const auto leave_out = [&](uint64_t bytes, uint64_t but) { absent += bytes - std::min(bytes, but); };
  for (const TensorId rows : plan.untied_embeddings())
    leave_out(plan.tensors[rows].bytes(), 2 * kLargePageBytes);
  const Section streamed = streams && end > first ? Section{first, end - first} : Section{};
  leave_out(streamed.bytes, largest + 4 * kLargePageBytes);
  return {file_bytes - std::min(file_bytes, absent) + kModelBytes + kBytesPerTensor * plan.tensors.size(),
          streamed};
}

void Residency::keep_what_fits(Budget& budget) {
  const uint64_t left = budget.limit() - std::min(budget.limit(), budget.used());
  kept_ = budget.claim(std::min(left, footprint_.streamed.bytes)).value_or(Budget::Claim());
  kept_bytes_ = kept_.bytes();
}

void Residency::keep_none() {
  kept_bytes_ = 0;
  unload_streamed();
  kept_ = {};
}

void Residency::prepare() {
  if (std::exchange(prepared_, true)) return;
  const Program& program = container_.program();
  if (const auto rows = program.plan.head_rows())
    Mapping::preload({program.data[*rows], program.plan.tensors[*rows].bytes()});
}

void Residency::unload_streamed() const {
  Mapping::unload(
      container_.bytes().subspan(footprint_.streamed.offset, footprint_.streamed.bytes).subspan(kept_bytes_));
}

void Residency::unload_all() {
  Mapping::unload(container_.bytes());
  prepared_ = false;
}

}  // namespace linnet
