#include "platform/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

namespace linnet {

Result<Mapping> Mapping::of_file(const File& file, uint64_t offset, uint64_t length) {
  Mapping mapping;
  if (length == 0) return mapping;
  const size_t lead = offset % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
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
  Mapping mapping;
  if (length == 0) return mapping;
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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
