#include "platform/bandwidth.h"

#include <algorithm>

#include "platform/clock.h"
#include "platform/mapping.h"

namespace linnet {

Result<double> measure_read_bandwidth(ThreadPool& pool, uint64_t most_bytes) {
  constexpr size_t kChunkBytes = size_t{1} << 20, kFurthestAhead = 8192;
  const size_t bytes = std::clamp<uint64_t>(most_bytes / kChunkBytes, 1, 256) * kChunkBytes;
  LINNET_ASSIGN(const Mapping memory, Mapping::anonymous(bytes + kFurthestAhead));
  memory.prefer_large_pages();
  // Pages that were never written are all the same page.
  pool.run(bytes / kChunkBytes,
           [&](size_t chunk, size_t) { std::fill_n(memory.data() + chunk * kChunkBytes, kChunkBytes, 1); });
  struct Ahead {
    size_t first_level, second_level;  // How far ahead to prefetch into each cache; 0 is not at all.
  };
  double best = 0;
  for (int round = 0; round < 4; ++round) {
    for (const Ahead ahead : {Ahead{0, 0}, {2048, 0}, {4096, 0}, {1024, kFurthestAhead}}) {
      const Stopwatch clock;
      pool.run(bytes / kChunkBytes, [&](size_t chunk, size_t) {
        const uint8_t* first = memory.data() + chunk * kChunkBytes;
        // A byte brings its whole line, so nothing but memory limits this.
        for (const uint8_t* line = first; line != first + kChunkBytes; line += kCacheLine) {
          if (ahead.first_level > 0) __builtin_prefetch(line + ahead.first_level);
          if (ahead.second_level > 0) __builtin_prefetch(line + ahead.second_level, 0, 2);
          [[maybe_unused]] const uint8_t byte = *static_cast<const volatile uint8_t*>(line);
        }
      });
      best = std::max(best, bytes / clock.seconds());
    }
  }
  return best;
}

}  // namespace linnet
