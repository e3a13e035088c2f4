#pragma once

#include "platform/file.h"

namespace linnet {

// What this process could take without pushing anything out but cached files: the system's figure, cut to
// what its control groups have left. Where the system gives none, half of all the memory.
// `root` stands for "/".
uint64_t available_memory(const Path& root = "/");

// The most memory that this process has had resident, mapped files included.
uint64_t peak_resident_bytes();
// Starts that again from the present figure, where the system allows.
void forget_peak_resident_bytes();
// What it has resident now. Where the system does not say, the peak.
uint64_t resident_bytes();

// Totals so far, which grow when memory is short. 0 where the system does not say.
struct PagingTotals {
  uint64_t swapped_bytes;  // In and out, by the whole system.
  uint64_t read_bytes;     // From storage, by this process.
};
PagingTotals paging_totals(const Path& root = "/");

// What is out of memory now.
struct SwapUse {
  uint64_t own_bytes;   // Of this process.
  uint64_t zram_bytes;  // Of the whole system, before compression.
};
SwapUse swap_use(const Path& root);

uint64_t total_memory();

}  // namespace linnet
