#pragma once

// Which pages a cache needs. A page holds 64 slots of some layers, as one tile for each head. Layers whose
// pages come and go together form a band.

#include <algorithm>
#include <array>
#include <span>

#include "format/plan.h"

namespace linnet {

// Where a sequence lies. A token's slot is its position until tokens are dropped, which leaves a gap in the
// slots and moves nothing.
struct Extent {
  // Where the next prompt may part from the last: at its end, after the system text, before a closing
  // question, or where it parted from the one before.
  enum Mark : size_t { kPromptEnd, kSystemText, kBeforeQuestion, kParting };
  static constexpr size_t kMarks = 4;

  size_t end = 0;
  size_t gap_first = 0, gap_end = 0;  // Both 0 if there is none.
  // Ends to which it may be rewound, the most useful first. Their pages are kept while there is room.
  std::array<size_t, kMarks> marks{};

  size_t gap() const { return gap_end - gap_first; }
  size_t length() const { return end - gap(); }
  size_t end_at_length(size_t tokens) const { return tokens > gap_first ? tokens + gap() : tokens; }

  // A page table has no entries for tiles that lie wholly in the gap.
  size_t tiles_before_gap() const { return divide_up(gap_first, kTileTokens); }
  size_t tiles_in_gap() const {
    return std::max(gap_end / kTileTokens, tiles_before_gap()) - tiles_before_gap();
  }
  size_t tile_at(size_t entry) const { return entry < tiles_before_gap() ? entry : entry + tiles_in_gap(); }
  size_t entry_of(size_t tile) const { return tile < tiles_before_gap() ? tile : tile - tiles_in_gap(); }
  bool has_entry(size_t tile) const { return tile - tiles_before_gap() >= tiles_in_gap(); }
  size_t entries() const { return divide_up(end, kTileTokens) - tiles_in_gap(); }
};

struct PageBand {
  enum Role {
    kTokens,  // Written a token at a time.
    kCodes,   // Written from a tile's exact page when the next tile begins. The first tile has none.
    kExact,   // The f16 pages that go with kCodes.
  };

  Role role;
  size_t window;  // As CacheShape::window; 0 if there is none.
  size_t page_bytes = 0;
  size_t pages = 0;       // What the cache's size allows for.
  size_t most_pages = 0;  // With those that borrow the room of pages not yet in use.

  // Whether a sequence that ends at `end` has written this tile's page.
  bool written(size_t tile, size_t end) const;
  // Whether it needs that page to go on.
  bool needs(size_t tile, size_t end) const;
};

struct CacheLimits {
  size_t context, batch;
  bool rolls = false;
};

struct Paging {
  struct Place {
    size_t band = 0, offset = 0, tile_bytes = 0;
  };
  struct Layer {
    CacheShape shape;
    CacheType type;
    Place stored, exact;  // `exact` is for CacheKind::kCodes.

    const Place& written() const { return type.kind == CacheKind::kCodes ? exact : stored; }
  };

  Paging(std::span<const CacheShape> shapes, std::span<const CacheType> types, const CacheLimits& limits,
         size_t state_floats = 0);

  // The most memory that the cache takes.
  uint64_t bytes() const;
  // The same without the recurrent state.
  uint64_t bytes_of_pages() const;

  std::vector<Layer> layers;
  std::vector<PageBand> bands;
  size_t entries;      // In each band's page table.
  size_t state_bytes;  // Of the recurrent layers together.
  size_t snapshots;    // Earlier copies of that state.
};

}  // namespace linnet
