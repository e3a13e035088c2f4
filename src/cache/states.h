#pragma once

#include <optional>

#include "cache/paging.h"
#include "platform/mapping.h"

namespace linnet {

// The state of a sequence's recurrent layers. It cannot be cut back as keys can, so copies of it are kept at
// some of the sequence's marks. Ends are slots, as in Extent. The state at 0 is zero, and needs no snapshot.
class States {
 public:
  States() = default;
  static Result<States> create(const Paging& paging);

  bool exist() const { return bytes_ > 0; }
  std::span<uint8_t> live() const { return place(0); }
  // For each snapshot, the end at which it was taken, or 0 if it is unused.
  std::span<const size_t> ends() const { return std::span(ends_).first(snapshots_); }
  std::span<uint8_t> snapshot(size_t index) const { return place(1 + index); }

  // The end of the latest snapshot that is not past `end`, or 0.
  size_t latest(size_t end) const;
  // Takes a snapshot if the extent ends at a mark. Returns the next end at which to take one.
  size_t pass(const Extent& extent);
  // Makes the snapshot at `end` live, and forgets those after it.
  void go_back(size_t end);
  // Forgets the snapshots whose ends are in (after, last].
  void forget(size_t after, size_t last);
  // Becomes another's state at `end`, which is its live one or a snapshot, with its snapshots up to there.
  void copy(const States& other, size_t end, bool is_live);
  // The caller then fills in the live state and these snapshots.
  void restore(std::span<const size_t> ends) { std::ranges::copy(ends, ends_.begin()); }
  // Gives back the memory of all the snapshots.
  void release();

 private:
  std::span<uint8_t> place(size_t index) const { return {memory_.data() + index * stride_, bytes_}; }
  size_t index_of(size_t end) const { return std::ranges::find(ends(), end) - ends().begin(); }

  Mapping memory_;  // The live state, and then the snapshots.
  size_t bytes_ = 0, stride_ = 0, snapshots_ = 0;
  std::array<size_t, Extent::kMarks> ends_{};
};

}  // namespace linnet
