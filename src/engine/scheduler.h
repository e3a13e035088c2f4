#pragma once

#include <atomic>
#include <mutex>

#include "pacing/schedule.h"

namespace linnet {

// Follows the CPUs that an engine may use, and says who works when nothing is tuned. Thread-safe.
class Scheduler {
 public:
  struct Outlook {
    CpuSet allowed;
    Schedule usual;
  };

  // A count that is not 0 is the host's choice, and stays whatever happens. `root` stands for "/".
  Scheduler(Path root, size_t threads, size_t decode_threads);

  const Path& root() const { return root_; }
  size_t most_threads() const { return most_threads_; }
  bool threads_were_given() const { return threads_ > 0 || decode_threads_ > 0; }

  // These are for the calling thread, which must not be kept to a crew's CPUs. The first allocates only if
  // the allowed set has changed.
  Outlook outlook();
  Topology topology();

  // How many calls are sharing the threads.
  std::atomic<size_t>& calls() { return calls_; }

 private:
  CpuSet allowed() const;

  const Path root_, status_;
  const size_t threads_, decode_threads_;
  size_t most_threads_;
  std::mutex mutex_;
  Topology topology_;
  Outlook outlook_;
  std::atomic<size_t> calls_ = 0;
};

}  // namespace linnet
