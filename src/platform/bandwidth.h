#pragma once

#include "base/result.h"
#include "platform/thread_pool.h"

namespace linnet {

// Bytes a second that the pool's threads can read from memory: the best of several sweeps, with and without
// prefetching, over 256 MiB or `most_bytes`. It takes about a third of a second.
Result<double> measure_read_bandwidth(ThreadPool& pool, uint64_t most_bytes = UINT64_MAX);

}  // namespace linnet
