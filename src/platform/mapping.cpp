#include "platform/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

namespace linnet {
namespace {

void advise(Bytes part, int advice) {
  const size_t lead = reinterpret_cast<uintptr_t>(part.data()) % Mapping::page_bytes();
  if (!part.empty()) madvise(const_cast<uint8_t*>(part.data() - lead), lead + part.size(), advice);
}

}  // namespace

size_t Mapping::page_bytes() {
  return sysconf(_SC_PAGESIZE);
}

void Mapping::zero(std::span<uint8_t> pages) {
  if (pages.empty()) return;
#ifdef __linux__
  const bool cleared = madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0;  // Not if they are locked.
#else
  const bool cleared = mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
#endif
  if (!cleared) std::memset(pages.data(), 0, pages.size());
}

void Mapping::unload(Bytes part) {
  advise(part, MADV_DONTNEED);
}

void Mapping::preload(Bytes part) {
  const size_t step = page_bytes();
  for (size_t at = 0; at < part.size(); at += step) {
    [[maybe_unused]] const uint8_t byte = *static_cast<const volatile uint8_t*>(&part[at]);
  }
}

Result<Mapping> Mapping::of_file(const File& file, uint64_t offset, uint64_t length) {
  Mapping mapping;
  if (length == 0) return mapping;
  const size_t lead = offset % page_bytes();
  void* start = mmap(nullptr, lead + length, PROT_READ, MAP_SHARED, file.descriptor(),
                     static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return system_error("map", file.name());
  mapping.start_ = static_cast<uint8_t*>(start);
  mapping.lead_ = lead;
  mapping.length_ = length;
  mapping.prefer_large_pages();
  return mapping;
}

Result<Mapping> Mapping::anonymous(uint64_t length) {
  return zeroed(length, 0);
}

Result<Mapping> Mapping::sparse(uint64_t length) {
  return zeroed(length, MAP_NORESERVE);
}

Result<Mapping> Mapping::zeroed(uint64_t length, int flags) {
  Mapping mapping;
  if (length == 0) return mapping;
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (start == MAP_FAILED)
    return fail(ErrorCode::kOutOfMemory, "cannot reserve ", format_bytes(length), " of memory");
  mapping.start_ = static_cast<uint8_t*>(start);
  mapping.length_ = length;
  return mapping;
}

void Mapping::prefer_large_pages() const {
#ifdef MADV_HUGEPAGE
  madvise(start_, lead_ + length_, MADV_HUGEPAGE);
#endif
}

void Mapping::avoid_large_pages() const {
#ifdef MADV_NOHUGEPAGE
  madvise(start_, lead_ + length_, MADV_NOHUGEPAGE);
#endif
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(start_, other.start_);
  std::swap(lead_, other.lead_);
  std::swap(length_, other.length_);
  return *this;
}

Mapping::~Mapping() {
  if (start_) munmap(start_, lead_ + length_);
}

}  // namespace linnet
