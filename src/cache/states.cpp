#include "cache/states.h"

#include "cache/page_pool.h"

namespace linnet {
namespace {

// Which marks get the snapshots. Going back a tile too far costs little, so the first also serves the
// prompt's very end.
constexpr std::array<size_t, Extent::kMarks> kSnapshotOrder = {Extent::kBeforeQuestion, Extent::kSystemText,
                                                               Extent::kPromptEnd, Extent::kParting};
// Stopping a batch for a snapshot costs a pass over the weights, which would serve about this many tokens.
constexpr size_t kEarliestSnapshot = 16;

}  // namespace

Result<States> States::create(const Paging& paging) {
  States states;
  states.bytes_ = paging.state_bytes;
  states.stride_ = PagePool::resident_bytes(paging.state_bytes);
  states.snapshots_ = paging.snapshots;
  LINNET_ASSIGN(states.memory_, Mapping::anonymous((1 + paging.snapshots) * states.stride_));
  return states;
}

size_t States::latest(size_t end) const {
  size_t found = 0;
  for (const size_t taken : ends()) {
    if (taken <= end) found = std::max(found, taken);
  }
  return found;
}

size_t States::pass(const Extent& extent) {
  std::array<size_t, Extent::kMarks> wanted{};
  size_t next = SIZE_MAX;
  for (size_t i = 0, count = 0; i < Extent::kMarks && count < snapshots_; ++i) {
    const size_t mark = extent.marks[kSnapshotOrder[i]];
    if (mark < kEarliestSnapshot || std::ranges::count(wanted, mark) > 0) continue;
    wanted[count++] = mark;
    if (mark > extent.end) next = std::min(next, mark);
  }
  const auto is_wanted = [&](size_t end) { return end > 0 && std::ranges::count(wanted, end) > 0; };
  if (is_wanted(extent.end) && index_of(extent.end) == snapshots_) {
    const auto worth = [&](size_t end) { return std::pair(is_wanted(end), end); };
    const size_t index = index_of(std::ranges::min(ends(), {}, worth));
    std::ranges::copy(live(), snapshot(index).begin());
    ends_[index] = extent.end;
  }
  return next;
}

void States::go_back(size_t end) {
  forget(end, SIZE_MAX);
  if (!exist()) return;
  if (end == 0) return Mapping::zero({memory_.data(), stride_});
  std::ranges::copy(snapshot(index_of(end)), live().begin());
}

void States::forget(size_t after, size_t last) {
  std::ranges::replace_if(ends_, [&](size_t end) { return end > after && end <= last; }, 0);
}

void States::copy(const States& other, size_t end, bool is_live) {
  ends_ = other.ends_;
  forget(end, SIZE_MAX);
  for (size_t index = 0; index < snapshots_; ++index) {
    if (ends_[index] > 0) std::ranges::copy(other.snapshot(index), snapshot(index).begin());
  }
  if (!is_live) return go_back(end);
  std::ranges::copy(other.live(), live().begin());
}

void States::release() {
  ends_ = {};
  if (exist()) Mapping::zero({memory_.data() + stride_, snapshots_ * stride_});
}

}  // namespace linnet
