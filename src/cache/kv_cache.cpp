#include "cache/kv_cache.h"

#include <algorithm>

#include "kernels/head_codec.h"

namespace linnet {
namespace {

size_t tile_start(size_t slot) {
  return slot / kTileTokens * kTileTokens;
}

}  // namespace

Result<std::unique_ptr<KvCache>> KvCache::create(PagePool& pool, Paging paging) {
  auto cache = std::make_unique<KvCache>(pool, std::move(paging));
  LINNET_ASSIGN(cache->states_, States::create(cache->paging_));
  cache->tables_.reserve(cache->paging_.bands.size());
  for (const PageBand& band : cache->paging_.bands) {
    Table table = {nullptr, std::vector<Page*>(cache->paging_.entries)};
    if (band.most_pages > 0) {
      LINNET_ASSIGN(table.stock, pool.reserve(band.page_bytes, band.most_pages));
    }
    cache->tables_.push_back(std::move(table));
  }
  return cache;
}

KvCache::~KvCache() {
  extent_ = {};
  give_back_unwritten();
  for (size_t band = 0; band < tables_.size(); ++band) {
    if (tables_[band].stock) pool_.unreserve(tables_[band].stock, paging_.bands[band].most_pages);
  }
}

void KvCache::give_back_unwritten() {
  for (size_t band = 0; band < tables_.size(); ++band) {
    for (size_t entry = 0; entry < paging_.entries; ++entry) {
      Page*& page = tables_[band].pages[entry];
      if (page && !paging_.bands[band].written(extent_.tile_at(entry), extent_.end))
        tables_[band].stock->give_back(std::exchange(page, nullptr));
    }
  }
}

template <typename Has>
bool KvCache::wants(const Goal& goal, size_t band, size_t entry, const Has& has) const {
  const PageBand& rules = paging_.bands[band];
  const size_t tile = extent_.tile_at(entry);
  if (!rules.written(tile, extent_.end)) return rules.written(tile, goal.end);
  const auto needed_at = [&](size_t end) { return rules.needs(tile, end); };
  // Whatever the marks, it can go back within its last tile.
  return has(band, entry) && (needed_at(extent_.end) || needed_at(tile_start(extent_.end)) ||
                              std::ranges::any_of(std::span(extent_.marks).first(goal.marks), needed_at));
}

template <typename Has>
bool KvCache::affords(const Goal& goal, const Has& has) const {
  uint64_t bytes = 0;
  for (size_t band = 0; band < tables_.size(); ++band) {
    size_t pages = 0;
    for (size_t entry = 0; entry < paging_.entries; ++entry) pages += wants(goal, band, entry, has);
    if (pages > paging_.bands[band].most_pages) return false;
    bytes += pages * PagePool::resident_bytes(paging_.bands[band].page_bytes);
  }
  return bytes <= paging_.bytes_of_pages();
}

template <typename Has>
KvCache::Goal KvCache::with_most_marks(size_t end, const Has& has) const {
  Goal goal = {end, Extent::kMarks};
  while (goal.marks > 0 && !affords(goal, has)) --goal.marks;
  return goal;
}

// All that goes does so before anything comes. A page that no one shares is used again as it is.
void KvCache::reach(const Goal& goal) {
  for (size_t band = 0; band < tables_.size(); ++band) {
    Table& table = tables_[band];
    size_t lacking = 0;
    for (size_t entry = 0; entry < paging_.entries; ++entry)
      lacking += !table.pages[entry] && wants(goal, band, entry, holds());
    for (size_t entry = 0; entry < paging_.entries; ++entry) {
      if (!table.pages[entry] || wants(goal, band, entry, holds())) continue;
      Page* page = std::exchange(table.pages[entry], nullptr);
      if (page->users == 1 && lacking > 0) {
        page->next = std::exchange(table.spares, page);
        --lacking;
      } else {
        table.stock->give_back(page);
      }
    }
  }
  for (size_t band = 0; band < tables_.size(); ++band) {
    Table& table = tables_[band];
    for (size_t entry = 0; entry < paging_.entries; ++entry) {
      if (table.pages[entry] || !wants(goal, band, entry, holds())) continue;
      table.pages[entry] = table.spares ? table.stock->renew(std::exchange(table.spares, table.spares->next))
                                        : table.stock->take();
    }
  }
}

void KvCache::own_last_tile() {
  if (extent_.end % kTileTokens == 0) return;
  for (size_t band = 0; band < tables_.size(); ++band) {
    Page*& page = tables_[band].pages[extent_.entries() - 1];
    if (page && page->users == 1) tables_[band].stock->renew(page);
    if (!page || page->users == 1) continue;
    Page* copy = tables_[band].stock->take();
    std::copy_n(page->data, paging_.bands[band].page_bytes, copy->data);
    tables_[band].stock->give_back(std::exchange(page, copy));
  }
}

size_t KvCache::prepare(size_t count) {
  const size_t first = extent_.end, end = std::min(first + count, states_.pass(extent_));
  own_last_tile();
  if (end <= round_up(first, kTileTokens)) return writing_ = end - first;
  // The rest of one tile always fits. Marks come before a longer batch.
  Goal goal = with_most_marks(std::min(end, tile_start(first) + kTileTokens), holds());
  while (goal.end < end && affords({std::min(end, goal.end + kTileTokens), goal.marks}, holds()))
    goal.end = std::min(end, goal.end + kTileTokens);
  reach(goal);
  return writing_ = goal.end - first;
}

void KvCache::commit(size_t count) {
  const bool whole = std::exchange(writing_, 0) == count;
  extent_.end += count;
  if (count == 0) return go_back(states_.exist() ? resumable_end(extent_.end) : extent_.end);
  if (!whole) give_back_unwritten();
}

template <typename Has>
bool KvCache::can_resume(const Extent& extent, size_t end, const Has& has) const {
  for (size_t band = 0; band < tables_.size(); ++band) {
    for (size_t entry = extent.entries(); entry-- > 0;) {
      if (!has(band, entry) && paging_.bands[band].needs(extent.tile_at(entry), end)) return false;
    }
  }
  return true;
}

size_t KvCache::resumable_end(size_t end) const {
  if (states_.exist()) {
    end = states_.latest(end);
    while (!can_resume(extent_, end, holds())) end = states_.latest(end - 1);
    return end;
  }
  // If it can resume within an earlier tile, it can at that tile's end.
  while (!can_resume(extent_, end, holds())) {
    const bool past_gap = end > extent_.gap_end;
    end = tile_start(end - 1);
    if (past_gap && end <= extent_.gap_end) end = extent_.gap_first;
  }
  return end;
}

size_t KvCache::resumable(size_t length) const {
  return length >= this->length() ? this->length() : length_at(resumable_end(extent_.end_at_length(length)));
}

size_t KvCache::shareable(size_t length) const {
  if (extent_.gap() > 0) length = std::min(length, extent_.gap_first);
  // The last tile and the live state are changing.
  return writing_ ? resumable_end(std::min(length, tile_start(extent_.end))) : resumable(length);
}

void KvCache::go_back(size_t end) {
  extent_.end = end;
  states_.go_back(end);
  give_back_unwritten();
  if (extent_.end <= extent_.gap_first) extent_.gap_first = extent_.gap_end = 0;
}

void KvCache::rewind(size_t length) {
  if (length < this->length()) go_back(resumable_end(extent_.end_at_length(length)));
}

void KvCache::drop(size_t keep, size_t count) {
  if (count == 0) return;
  if (length() <= keep + count) return rewind(keep);
  const size_t skipped = extent_.tiles_in_gap();
  extent_.gap_end = keep + extent_.gap() + count;
  extent_.gap_first = keep;
  states_.forget(extent_.gap_first, extent_.gap_end);
  for (Table& table : tables_) {
    const auto first = table.pages.begin() + extent_.tiles_before_gap();
    const auto end = first + (extent_.tiles_in_gap() - skipped);
    for (Page*& page : std::span(first, end)) {
      if (page) table.stock->give_back(std::exchange(page, nullptr));
    }
    std::rotate(first, end, table.pages.end());
  }
}

void KvCache::mark(const std::array<size_t, Extent::kMarks>& lengths) {
  std::ranges::transform(lengths, extent_.marks.begin(),
                         [&](size_t length) { return extent_.end_at_length(length); });
}

void KvCache::forget_marks() {
  reach({extent_.end, 0});
  states_.release();
}

void KvCache::share(const KvCache& other, size_t length) {
  rewind(0);
  extent_ = other.extent_;
  extent_.end = extent_.end_at_length(length);
  states_.copy(other.states_, extent_.end, extent_.end == other.extent_.end && !other.writing_);
  if (extent_.end <= extent_.gap_first) extent_.gap_first = extent_.gap_end = 0;
  const auto other_holds = [&](size_t band, size_t entry) {
    return entry < extent_.entries() && other.tables_[band].pages[entry];
  };
  const Goal goal = with_most_marks(extent_.end, other_holds);
  for (size_t band = 0; band < tables_.size(); ++band) {
    for (size_t entry = 0; entry < extent_.entries(); ++entry) {
      if (wants(goal, band, entry, other_holds))
        ++(tables_[band].pages[entry] = other.tables_[band].pages[entry])->users;
    }
  }
}

bool KvCache::restore(const Extent& extent, const std::vector<std::vector<uint8_t>>& held,
                      std::span<const size_t> snapshots) {
  const auto is_held = [&](size_t band, size_t entry) {
    return entry < held[band].size() && held[band][entry];
  };
  if (extent.entries() > paging_.entries || !can_resume(extent, extent.end, is_held)) return false;
  rewind(0);
  extent_ = extent;
  states_.restore(snapshots);
  const Goal goal = with_most_marks(extent_.end, is_held);
  for (size_t band = 0; band < tables_.size(); ++band) {
    for (size_t entry = 0; entry < extent_.entries(); ++entry) {
      if (wants(goal, band, entry, is_held)) tables_[band].pages[entry] = tables_[band].stock->take();
    }
  }
  return true;
}

void KvCache::erase_unused_slots(const Kernels& kernels) {
  if (extent_.end % kTileTokens == 0) return;
  own_last_tile();
  const float zeros[kMaxHeadSize] = {};
  for (const Paging::Layer& layer : paging_.layers) {
    const HeadCodec codec(kernels, layer.type, layer.shape.head_size);
    for (size_t head = 0; head < layer.shape.heads; ++head) {
      for (size_t slot = extent_.end % kTileTokens; slot < kTileTokens; ++slot)
        codec.store(zeros, zeros, slot, tile(layer.written(), head, extent_.end / kTileTokens));
    }
  }
}

}  // namespace linnet
