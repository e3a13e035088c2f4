#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/result.h"

namespace linnet {

// A thread for calls into a driver, which may never return. For one caller at a time.
class Watchdog {
 public:
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  ~Watchdog();

  // The job's own outcome, or timed_out(). A late job is left running, so it must own all that it touches,
  // and every later one fails at once. What it captured is destroyed on the watchdog's thread.
  Status run(double seconds, std::function<Status()> job);

 private:
  struct Desk;

  std::shared_ptr<Desk> desk_;
  std::thread thread_;
};

// Its code is kIo, as for any device that is gone.
Error timed_out(double seconds);

}  // namespace linnet
