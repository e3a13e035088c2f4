#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "cache/page_pool.h"
#include "engine/budget.h"
#include "engine/climate.h"
#include "engine/offload/accelerators.h"
#include "engine/profiles.h"
#include "engine/scheduler.h"
#include "kernels/kernels.h"
#include "platform/thread_pool.h"

namespace linnet {

class Model;

enum class LogLevel { kInfo, kWarning };
enum class MemoryPressure { kModerate, kCritical };

struct EngineOptions {
  size_t threads = 0;   // 0: by the topology, or a profile.
  std::string kernels;  // Empty: the best tier.
  std::function<void(LogLevel, std::string_view)> log;
  uint64_t memory = 0;       // 0: a safe share of what is available.
  uint64_t host_memory = 0;  // The part of `memory` that the host uses itself.
  bool stream_weights = false;
  size_t decode_threads = 0;
  Path system_root = "/", profile_folder;
  Goal goal;
  Climate::Listener on_heat;
  AcceleratorSettings accelerators;
};

// The threads, kernels, governor, cache pages and memory budget that models and sessions share. Thread-safe.
class Engine {
 public:
  static Result<std::shared_ptr<Engine>> create(EngineOptions options);
  Engine(const Kernels& kernels, EngineOptions options);

  const Kernels& kernels() const { return kernels_; }
  ThreadPool& pool() { return pool_; }
  Scheduler& scheduler() { return scheduler_; }
  Climate& climate() { return climate_; }
  Profiles& profiles() { return profiles_; }
  Accelerators& accelerators() { return accelerators_; }
  // Whether the device seems to be one that is throttled with no fan to help: a phone, a board or a laptop.
  bool is_portable() const { return is_portable_; }
  Budget& budget() { return budget_; }
  const Budget& budget() const { return budget_; }
  bool budget_was_given() const { return budget_was_given_; }
  bool streams_weights() const { return streams_weights_; }

  // Guards the pages, the list of models, and what sessions read of each other. Never held during a pass over
  // the weights or a callback.
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  PagePool& pages() { return pages_; }
  std::vector<const Model*>& models() { return models_; }

  template <typename... Parts>
  void log(LogLevel level, const Parts&... parts) const {
    if (log_) log_(level, concat(parts...));
  }

 private:
  const Kernels kernels_;
  Scheduler scheduler_;
  ThreadPool pool_;
  Climate climate_;
  Profiles profiles_;
  const bool is_portable_;
  const std::function<void(LogLevel, std::string_view)> log_;
  Budget budget_;
  const bool budget_was_given_, streams_weights_;
  std::mutex mutex_;
  PagePool pages_;
  std::vector<const Model*> models_;
  Accelerators accelerators_;
};

}  // namespace linnet
