#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "kernels/kernels.h"
#include "platform/thread_pool.h"

namespace linnet {

enum class LogLevel { kInfo, kWarning };

struct EngineOptions {
  size_t threads = 0;   // 0: as many as the process may use, within reason.
  std::string kernels;  // Empty: the best tier.
  std::function<void(LogLevel, std::string_view)> log;
};

// The threads and kernels that models and sessions share. Thread-safe.
class Engine {
 public:
  static Result<std::shared_ptr<Engine>> create(EngineOptions options);
  Engine(const Kernels& kernels, EngineOptions options)
      : kernels_(kernels), pool_(options.threads), log_(std::move(options.log)) {}

  const Kernels& kernels() const { return kernels_; }
  ThreadPool& pool() { return pool_; }

  template <typename... Parts>
  void log(LogLevel level, const Parts&... parts) const {
    if (log_) log_(level, concat(parts...));
  }

 private:
  const Kernels kernels_;
  ThreadPool pool_;
  const std::function<void(LogLevel, std::string_view)> log_;
};

}  // namespace linnet
