#pragma once

#include "platform/file.h"

namespace linnet {

// A range of virtual memory, unmapped on destruction.
class Mapping {
 public:
  // Read-only and shared, so its pages are never dirty. `offset` need not be aligned.
  static Result<Mapping> of_file(const File& file, uint64_t offset, uint64_t length);
  // Zeroed and writable. A page takes memory only once it is written.
  static Result<Mapping> anonymous(uint64_t length);
  // The same, for a range that may be larger than memory because little of it is written.
  static Result<Mapping> sparse(uint64_t length);

  static size_t page_bytes();
  // Gives the system back whole pages of an anonymous mapping, which then read as zero.
  static void zero(std::span<uint8_t> pages);
  // Takes part of a file's mapping out of the process's memory, until it is next read.
  static void unload(Bytes part);
  // Brings part of a file's mapping in.
  static void preload(Bytes part);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  // Where the system has them, they spare a sweep a TLB miss for every 4 KiB.
  void prefer_large_pages() const;
  // So that writing one page never takes the memory of 512.
  void avoid_large_pages() const;

  uint8_t* data() const { return start_ + lead_; }
  Bytes bytes() const { return {data(), length_}; }

 private:
  static Result<Mapping> zeroed(uint64_t length, int flags);

  uint8_t* start_ = nullptr;
  size_t lead_ = 0;  // From the page boundary to the first byte asked for.
  size_t length_ = 0;
};

}  // namespace linnet
