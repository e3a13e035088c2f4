#include "backends/vulkan/cache_mirror.h"

#include "kernels/head_codec.h"

namespace linnet::vulkan {
namespace {

constexpr size_t kExactPlaces = 3;

size_t rotation_words(const Paging::Layer& layer) {
  const size_t width = layer.type.width(layer.shape.head_size), blocks = width / HeadRotation::kBlock;
  return 2 * width + blocks * blocks;
}

size_t stored_places(const Paging& paging, const Paging::Layer& layer) {
  return layer.shape.window ? std::min(paging.entries, divide_up(*layer.shape.window, kTileTokens) + 1)
                            : paging.entries;
}

}  // namespace

uint64_t CacheMirror::bytes(const Paging& paging, size_t index) {
  const Paging::Layer& layer = paging.layers[index];
  return sizeof(float) * rotation_words(layer) +
         layer.shape.heads *
             (stored_places(paging, layer) * layer.stored.tile_bytes + kExactPlaces * layer.exact.tile_bytes);
}

Result<CacheMirror> CacheMirror::create(const Device& device, const Kernels& kernels, const Paging& paging,
                                        size_t index) {
  const Paging::Layer& layer = paging.layers[index];
  LINNET_ASSIGN(Storage storage, Storage::create(device, bytes(paging, index), Storage::Use::kReadBack));
  const HeadCodec codec(kernels, layer.type, layer.shape.head_size);
  std::ranges::copy(codec.mixer(),
                    std::ranges::copy(codec.signs(), reinterpret_cast<float*>(storage.data())).out);
  MirrorPlaces places = {.heads = layer.shape.heads,
                         .stored = u32(rotation_words(layer)),
                         .stored_places = u32(stored_places(paging, layer)),
                         .stored_words = u32(layer.stored.tile_bytes / sizeof(uint32_t)),
                         .exact_words = u32(layer.exact.tile_bytes / sizeof(uint32_t))};
  places.exact = places.stored + places.stored_places * places.heads * places.stored_words;
  return CacheMirror(std::move(storage), kernels, layer, places);
}

CacheMirror::CacheMirror(Storage storage, const Kernels& kernels, const Paging::Layer& layer,
                         const MirrorPlaces& places)
    : storage_(std::move(storage)),
      kernels_(kernels),
      layer_(layer),
      places_(places),
      editions_(places.stored_places + kExactPlaces) {}

size_t CacheMirror::place_of(const Extent& extent, size_t tile, bool is_exact) const {
  if (is_exact) return places_.stored_places + (tile == 0 ? 0 : 1 + tile % 2);
  return extent.entry_of(tile) % places_.stored_places;
}

std::span<uint8_t> CacheMirror::bytes_at(size_t place) const {
  const bool is_exact = place >= places_.stored_places;
  const size_t words = places_.heads * (is_exact ? places_.exact_words : places_.stored_words);
  const size_t first =
      is_exact ? places_.exact + (place - places_.stored_places) * words : places_.stored + place * words;
  return {storage_.data() + sizeof(uint32_t) * first, sizeof(uint32_t) * words};
}

void CacheMirror::refresh(const KvCache& cache, size_t slot) {
  const Extent& extent = cache.extent();
  const size_t last = slot / kTileTokens;
  const size_t first_seen = slot + 1 - std::min<size_t>(slot + 1, layer_.shape.window.value_or(slot + 1));
  for (size_t entry = 0; entry <= extent.entry_of(last); ++entry) {
    const size_t tile = extent.tile_at(entry);
    const bool is_exact = layer_.type.kind == CacheKind::kCodes && (tile == 0 || tile + 1 >= last);
    const Paging::Place& source = is_exact ? layer_.exact : layer_.stored;
    const Page* page = tile >= first_seen / kTileTokens ? cache.page_of(source.band, tile) : nullptr;
    const size_t place = place_of(extent, tile, is_exact);
    if (!page || std::exchange(editions_[place], page->edition) == page->edition) continue;
    const std::span<uint8_t> copy = bytes_at(place);
    std::memcpy(copy.data(), page->data + source.offset, copy.size());
  }
}

void CacheMirror::write_back(const KvCache& cache, size_t slot) const {
  const size_t tile = slot / kTileTokens;
  const bool is_coded = layer_.type.kind == CacheKind::kCodes;
  const Bytes copy = bytes_at(place_of(cache.extent(), tile, is_coded));
  std::memcpy(cache.tile(layer_.written(), 0, tile), copy.data(), copy.size());
  for (size_t head = 0; is_coded && tile >= 2 && slot % kTileTokens == 0 && head < places_.heads; ++head) {
    if (uint8_t* codes = cache.tile(layer_.stored, head, tile - 1)) {
      kernels_.compress_tile({layer_.type, layer_.type.width(layer_.shape.head_size)},
                             cache.tile(layer_.exact, head, tile - 1), codes);
    }
  }
}

}  // namespace linnet::vulkan
