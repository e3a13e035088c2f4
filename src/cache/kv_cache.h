#pragma once

#include <span>
#include <string_view>

#include "format/plan.h"
#include "platform/mapping.h"

namespace linnet {

Result<CacheType> cache_type_named(std::string_view name);

// The keys and values of one sequence, in pages. A page holds 64 positions of every layer, as one tile for
// each head. Readers find tiles only through the page table, so pages need be neither adjacent nor unshared.
// The cache has no length: its owner knows which positions it has written.
class KvCache {
 public:
  // Reserves address space for `capacity` positions. Memory is taken as they are written.
  static Result<KvCache> create(std::span<const CacheShape> layers, CacheType type, size_t capacity);

  CacheType type(size_t layer) const { return layers_[layer].type; }

  // The tile that holds `position`.
  uint8_t* tile(size_t layer, size_t head, size_t position) const {
    return pages_[position / kTileTokens] + layers_[layer].offset + head * layers_[layer].tile_bytes;
  }

 private:
  struct Layer {
    CacheType type;
    size_t offset, tile_bytes;  // Within a page.
  };

  std::vector<Layer> layers_;
  size_t page_bytes_ = 0;
  Mapping memory_;
  std::vector<uint8_t*> pages_;
};

}  // namespace linnet
