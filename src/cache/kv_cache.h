#pragma once

#include <memory>

#include "cache/page_pool.h"
#include "cache/states.h"
#include "kernels/kernels.h"

namespace linnet {

// The keys and values of one sequence, as tables of pages that other caches may share, and the state of its
// recurrent layers. Lengths count tokens. It allocates nothing once it is made. Whatever changes a cache, its
// destructor included, changes the pool, and needs the lock that guards it.
class KvCache {
 public:
  // Reserves its pages. They take memory as they are written.
  static Result<std::unique_ptr<KvCache>> create(PagePool& pool, Paging paging);
  KvCache(PagePool& pool, Paging paging) : pool_(pool), paging_(std::move(paging)) {}
  KvCache(const KvCache&) = delete;
  ~KvCache();

  const Paging& paging() const { return paging_; }
  const Extent& extent() const { return extent_; }
  size_t length() const { return extent_.length(); }

  // Null if the cache does not hold it.
  uint8_t* page(size_t band, size_t tile) const {
    const Page* held = page_of(band, tile);
    return held ? held->data : nullptr;
  }
  const Page* page_of(size_t band, size_t tile) const {
    return extent_.has_entry(tile) ? tables_[band].pages[extent_.entry_of(tile)] : nullptr;
  }
  uint8_t* tile(const Paging::Place& place, size_t head, size_t tile) const {
    uint8_t* start = page(place.band, tile);
    return start ? start + place.offset + head * place.tile_bytes : nullptr;
  }

  const States& states() const { return states_; }
  float* state() const { return reinterpret_cast<float*>(states_.live().data()); }

  // Makes the slots of some of the next `count` tokens writable, and returns how many: at least one.
  // The sequence must stay within the context. commit() says how many of them stay. If none does, the batch
  // was given up and has spoilt any recurrent state, so the cache goes back to a snapshot. If only some do,
  // the caller has brought that state back to the last of them.
  size_t prepare(size_t count);
  void commit(size_t count);

  // The longest start of the sequence, of at most `length` tokens, from which it can go on exactly.
  size_t resumable(size_t length) const;
  // The same for another cache that is to share it: nothing past a gap, and nothing that is being written.
  size_t shareable(size_t length) const;
  // To resumable(length).
  void rewind(size_t length);
  // Forgets `count` tokens after the first `keep`, which is not 0 and is the same each time.
  void drop(size_t keep, size_t count);
  // See Extent::marks. These are lengths.
  void mark(const std::array<size_t, Extent::kMarks>& lengths);
  // Gives back all that the next token does not need.
  void forget_marks();

  // Becomes the first `length` tokens of a cache with the same layers and types, which can resume there.
  void share(const KvCache& other, size_t length);
  // Becomes a sequence whose pages the caller then fills in: those that page() gives. `held` says which there
  // are, by [band][entry]. So with the states, and `snapshots` as States::ends. False, with nothing changed,
  // if the sequence could not go on from them.
  bool restore(const Extent& extent, const std::vector<std::vector<uint8_t>>& held,
               std::span<const size_t> snapshots);
  // Overwrites the last tile's unused slots, which may hold what was rewound.
  void erase_unused_slots(const Kernels& kernels);

 private:
  struct Table {
    PagePool::Stock* stock;  // Null if the band has no pages.
    std::vector<Page*> pages;
    Page* spares = nullptr;
  };
  // What the cache should hold so as to grow to `end`.
  struct Goal {
    size_t end, marks;
  };

  template <typename Has>
  bool wants(const Goal& goal, size_t band, size_t entry, const Has& has) const;
  template <typename Has>
  bool affords(const Goal& goal, const Has& has) const;
  template <typename Has>
  Goal with_most_marks(size_t end, const Has& has) const;
  template <typename Has>
  bool can_resume(const Extent& extent, size_t end, const Has& has) const;
  auto holds() const {
    return [this](size_t band, size_t entry) { return tables_[band].pages[entry] != nullptr; };
  }
  // The latest end that is not past this one, and that the pages and the snapshots allow.
  size_t resumable_end(size_t end) const;
  size_t length_at(size_t end) const { return end > extent_.gap_first ? end - extent_.gap() : end; }
  void go_back(size_t end);
  void reach(const Goal& goal);
  void give_back_unwritten();
  void own_last_tile();

  PagePool& pool_;
  const Paging paging_;
  std::vector<Table> tables_;  // For each band.
  States states_;
  Extent extent_;
  size_t writing_ = 0;  // Slots that are prepared and not yet committed.
};

}  // namespace linnet
