#include <random>

#include "cache/cache_types.h"
#include "cache/kv_cache.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

Paging paging_of(const std::vector<CacheShape>& shapes, std::string_view types, const CacheLimits& limits) {
  return {shapes, must(parse_cache_types(types, shapes.size())), limits};
}

TEST(CacheTypes, LayersMayDiffer) {
  const CacheType k3v2 = {CacheKind::kCodes, 3, 2}, q8;
  const std::vector types = must(parse_cache_types("f16,1-4=k3v2,2=q8", 6));
  EXPECT_EQ(types, (std::vector{kF16Cache, k3v2, q8, k3v2, k3v2, kF16Cache}));
  EXPECT_EQ(name_of_cache_types(types), "k3v2,0=f16,2=q8,5=f16");
}

TEST(CacheTypes, MistakesAreNamed) {
  for (const auto& [text, part] : {std::pair{"k5v5", "no cache type \"k5v5\""},
                                   {"", "no cache type"},
                                   {"q8,", "not LAYER=TYPE"},
                                   {"q8,3-1=f16", "not LAYER=TYPE"},
                                   {"q8,x=f16", "not LAYER=TYPE"},
                                   {"q8,0-6=f16", "names layer 6"},
                                   {"q8,1=auto", "no cache type"}})
    EXPECT_TRUE(fails_with(parse_cache_types(text, 6), ErrorCode::kInvalidArgument, part)) << text;
}

TEST(Pages, ThreeBitsAreOver4Point3TimesSmallerThanHalvesAt8000Tokens) {
  const std::vector<CacheShape> smollm2(30, {3, 64});
  constexpr uint64_t kHalves = uint64_t{8000} * 30 * 3 * 64 * 2 * 2;
  EXPECT_EQ(paging_of(smollm2, "f16", {8000, 256}).bytes(), kHalves);
  EXPECT_LT(4.3 * paging_of(smollm2, "k3v3", {8000, 256}).bytes(), kHalves);
}

TEST(Pages, ARingDoesNotGrowWithTheContext) {
  const std::vector<CacheShape> windowed(2, {2, 64, 200});
  EXPECT_EQ(paging_of(windowed, "q8", {1 << 20, 256}).bytes(),
            paging_of(windowed, "q8", {2048, 256}).bytes());
}

uint64_t bytes_held(const KvCache& cache) {
  uint64_t bytes = 0;
  for (size_t band = 0; band < cache.paging().bands.size(); ++band) {
    for (size_t entry = 0; entry < cache.extent().entries(); ++entry) {
      if (cache.page(band, cache.extent().tile_at(entry)))
        bytes += PagePool::resident_bytes(cache.paging().bands[band].page_bytes);
    }
  }
  return bytes;
}

void grow(KvCache& cache, size_t length) {
  while (cache.length() < length) cache.commit(cache.prepare(std::min<size_t>(256, length - cache.length())));
}

TEST(Pages, AForkCopiesOnlyThePageThatItWrites) {
  PagePool pool;
  const Paging paging = paging_of({{2, 64}}, "q8", {1024, 256});
  auto parent = must(KvCache::create(pool, paging));
  const auto child = must(KvCache::create(pool, paging));
  grow(*parent, 200);
  parent->page(0, 3)[0] = 7;
  child->share(*parent, 200);
  EXPECT_EQ(child->page(0, 3), parent->page(0, 3));
  grow(*child, 201);
  EXPECT_EQ(child->page(0, 2), parent->page(0, 2));
  EXPECT_NE(child->page(0, 3), parent->page(0, 3));
  EXPECT_EQ(child->page(0, 3)[0], 7);
  parent->page(0, 0)[0] = 9;
  parent.reset();
  EXPECT_EQ(child->page(0, 0)[0], 9);
}

TEST(Pages, WhatIsBeingWrittenIsNotShared) {
  PagePool pool;
  const auto cache = must(KvCache::create(pool, paging_of({{2, 64}}, "q8", {1024, 256})));
  grow(*cache, 200);
  EXPECT_EQ(cache->shareable(199), 199);
  cache->prepare(1);
  EXPECT_EQ(cache->shareable(199), 192);
}

TEST(Pages, NoHistoryTakesACachePastItsSize) {
  std::mt19937 random(1);
  const std::vector<CacheShape> shapes = {{8, 64}, {8, 64, 100}, {4, 128, 300}, {8, 64}};
  for (const char* types : {"q8", "k3v3", "k2v2,1=q8,3=f16"}) {
    for (const size_t context : {70, 130, 640, 3000}) {
      PagePool pool;
      const Paging paging = paging_of(shapes, types, {context, std::min<size_t>(256, context), true});
      const std::array caches = {must(KvCache::create(pool, paging)), must(KvCache::create(pool, paging))};
      for (int step = 0; step < 400; ++step) {
        KvCache &cache = *caches[step % 2], &other = *caches[1 - step % 2];
        const auto any = [&] { return random() % (context + 1); };
        switch (random() % 6) {
          case 0: cache.rewind(any()); break;
          case 1: cache.drop(9, any() / 2); break;
          case 2: cache.share(other, other.shareable(any())); break;
          case 3: cache.mark({any(), any(), any(), any()}); break;
          default: grow(cache, any());
        }
        ASSERT_LE(bytes_held(cache), paging.bytes()) << types << ", context " << context << ", step " << step;
      }
    }
  }
}

}  // namespace
}  // namespace linnet::testing
