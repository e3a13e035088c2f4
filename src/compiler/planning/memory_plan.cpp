#include "compiler/planning/memory_plan.h"

#include <algorithm>

namespace linnet {

void place_buffers(Plan& plan) {
  const std::vector<Lifetime> lifetimes = buffer_lifetimes(plan);
  for (size_t id = 0; id < plan.buffers.size(); ++id) {
    std::vector<Buffer> neighbours;
    for (size_t other = 0; other < id; ++other) {
      if (lifetimes[id].overlaps(lifetimes[other])) neighbours.push_back(plan.buffers[other]);
    }
    std::ranges::sort(neighbours, {}, &Buffer::offset);
    size_t offset = 0;
    for (const Buffer& neighbour : neighbours) {
      if (offset + plan.buffers[id].stride() <= neighbour.offset) break;
      offset = std::max(offset, neighbour.offset + neighbour.stride());
    }
    plan.buffers[id].offset = offset;
  }
}

}  // namespace linnet
