#include "cache/kv_cache.h"

namespace linnet {

Result<CacheType> cache_type_named(std::string_view name) {
  if (name == "f16") return CacheType::kF16;
  if (name == "f32") return CacheType::kF32;
  return fail(ErrorCode::kInvalidArgument, "there is no cache type \"", name, "\"; choose f16 or f32");
}

Result<KvCache> KvCache::create(std::span<const CacheShape> layers, CacheType type, size_t capacity) {
  KvCache cache;
  for (const CacheShape& shape : layers) {
    const size_t tile_bytes = CacheTile::of(type, shape.head_size).bytes();
    cache.layers_.push_back({type, cache.page_bytes_, tile_bytes});
    cache.page_bytes_ += shape.heads * tile_bytes;
  }
  const size_t pages = divide_up(capacity, kTileTokens);
  LINNET_ASSIGN(cache.memory_, within(concat("a cache of ", capacity, " tokens"),
                                      Mapping::anonymous(pages * cache.page_bytes_)));
  for (size_t page = 0; page < pages; ++page)
    cache.pages_.push_back(cache.memory_.data() + page * cache.page_bytes_);
  return cache;
}

}  // namespace linnet
