#pragma once

#include "backends/vulkan/interface.h"
#include "backends/vulkan/storage.h"

namespace linnet::vulkan {

// The device's copy of the tiles of one layer that a chunk can see, laid out as the host has them. The host's
// pages come and go, which no driver allows of imported memory, and they must outlive a lost device.
//
// The buffer has the signs and the mixer of the heads' rotation, then a ring of stored tiles, and for a coded
// cache three exact ones: the first, and the latest two.
class CacheMirror {
 public:
  static uint64_t bytes(const Paging& paging, size_t layer);
  static Result<CacheMirror> create(const Device& device, const Kernels& kernels, const Paging& paging,
                                    size_t layer);

  VkBuffer handle() const { return storage_.handle(); }
  const MirrorPlaces& places() const { return places_; }

  // Before a chunk that starts at `slot`: copies the tiles that have changed.
  void refresh(const KvCache& cache, size_t slot);
  // After a chunk that wrote this layer: copies its tile to the host. If that began the tile, the one before
  // it is coded there.
  void write_back(const KvCache& cache, size_t slot) const;

 private:
  CacheMirror(Storage storage, const Kernels& kernels, const Paging::Layer& layer,
              const MirrorPlaces& places);

  // Stored places come first.
  size_t place_of(const Extent& extent, size_t tile, bool is_exact) const;
  std::span<uint8_t> bytes_at(size_t place) const;

  Storage storage_;
  const Kernels& kernels_;
  const Paging::Layer layer_;
  const MirrorPlaces places_;
  std::vector<uint64_t> editions_;  // For each place. 0: it is empty.
};

}  // namespace linnet::vulkan
