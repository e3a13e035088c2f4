#include "platform/bandwidth.h"

#include <algorithm>

#include "platform/clock.h"
#include "platform/mapping.h"

namespace linnet {

Result<double> measure_read_bandwidth(ThreadPool& pool) {
  constexpr size_t kBytes = size_t{256} << 20, kChunkBytes = size_t{1} << 20, kFurthestAhead = 4096;
  LINNET_ASSIGN(const Mapping memory, Mapping::anonymous(kBytes + kFurthestAhead));
  memory.prefer_large_pages();
  // Pages that were never written are all the same page.
  pool.run(kBytes / kChunkBytes,
           [&](size_t chunk, size_t) { std::fill_n(memory.data() + chunk * kChunkBytes, kChunkBytes, 1); });
  double best = 0;
  for (int round = 0; round < 4; ++round) {
    for (const size_t ahead : {size_t{0}, size_t{1024}, size_t{2048}, kFurthestAhead}) {
      const Stopwatch clock;
      pool.run(kBytes / kChunkBytes, [&](size_t chunk, size_t) {
        const uint8_t* first = memory.data() + chunk * kChunkBytes;
        // A byte brings its whole line, so nothing but memory limits this.
        for (const uint8_t* line = first; line != first + kChunkBytes; line += kCacheLine) {
          if (ahead > 0) __builtin_prefetch(line + ahead);
          [[maybe_unused]] const uint8_t byte = *static_cast<const volatile uint8_t*>(line);
        }
      });
      best = std::max(best, kBytes / clock.seconds());
    }
  }
  return best;
}

}  // namespace linnet
