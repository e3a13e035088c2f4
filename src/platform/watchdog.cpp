#include "platform/watchdog.h"

#include <condition_variable>
#include <mutex>

namespace linnet {
namespace {

Status outcome_of(const std::function<Status()>& job) try { return job(); } catch (const std::bad_alloc&) {
  return fail(ErrorCode::kOutOfMemory, "out of memory");
} catch (const std::exception& problem) {
  return fail(ErrorCode::kInternal, problem.what());
}

}  // namespace

struct Watchdog::Desk {
  std::mutex mutex;
  std::condition_variable changed;
  std::function<Status()> job;
  std::optional<Status> outcome;
  bool is_closed = false;

  void serve() {
    for (std::unique_lock lock(mutex);;) {
      changed.wait(lock, [&] { return job || is_closed; });
      if (!job) return;
      std::function<Status()> taken = std::exchange(job, nullptr);
      lock.unlock();
      Status found = outcome_of(taken);
      taken = nullptr;
      lock.lock();
      outcome = std::move(found);
      changed.notify_all();
    }
  }
};

Watchdog::Watchdog() : desk_(std::make_shared<Desk>()), thread_([desk = desk_] { desk->serve(); }) {}

Watchdog::~Watchdog() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(desk_->mutex);
    desk_->is_closed = true;
    desk_->changed.notify_all();
  }
  thread_.join();
}

Status Watchdog::run(double seconds, std::function<Status()> job) {
  if (!thread_.joinable()) return fail(ErrorCode::kIo, "an earlier call has not returned");
  std::unique_lock lock(desk_->mutex);
  desk_->job = std::move(job);
  desk_->changed.notify_all();
  if (desk_->changed.wait_for(lock, std::chrono::duration<double>(seconds),
                              [&] { return desk_->outcome.has_value(); }))
    return *std::exchange(desk_->outcome, std::nullopt);
  desk_->is_closed = true;
  thread_.detach();
  return timed_out(seconds);
}

Error timed_out(double seconds) {
  return fail(ErrorCode::kIo, "it timed out after ", seconds, " s");
}

}  // namespace linnet
