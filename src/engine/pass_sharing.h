#pragma once

#include <condition_variable>
#include <mutex>

#include "backends/backend.h"
#include "engine/fit.h"

namespace linnet {

// Lets the sessions of one model that decode at the same time go through its weights together. It has no
// thread: the last to arrive runs the pass, while the others sleep. Rows never meet, so no result changes.
// Allocates nothing.
class PassSharing {
 public:
  // One session's token, and where its logits go.
  struct Part {
    Backend* backend = nullptr;
    Batch batch;
    Logits logits;
  };

  // One session's place, for its caller's thread.
  class Seat {
   public:
    Seat(PassSharing& all, const SessionOptions& options) : all_(all), options_(options) {}
    Seat(const Seat&) = delete;
    ~Seat() { leave(); }

    // Says that the session is decoding. True if another is, with which it could share.
    bool join();
    void leave();
    // Returns once the part has been through the plan.
    void take_part(const Part& part);

   private:
    friend PassSharing;
    // A seat is expected from the end of a pass until the next, which waits a little for it.
    enum State { kAway, kExpected, kWaiting, kInPass };

    bool suits(const Seat& other) const;
    bool awaits_another() const;
    void lead(std::unique_lock<std::mutex>& lock);
    void unlink();

    PassSharing& all_;
    const SessionOptions& options_;
    bool has_joined_ = false;
    State state_ = kAway;
    Part part_;
    Seat* next_ = nullptr;
  };

  PassSharing(const Plan& plan, const Residency& residency) : plan_(plan), residency_(residency) {}

 private:
  // With the first one's back end and arena.
  void run(std::span<Part* const> parts) const;
  void append(Seat& seat);

  const Plan& plan_;
  const Residency& residency_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Seat* first_ = nullptr;  // Those that have gone longest without a pass come first.
  bool is_running_ = false;
  double last_seconds_ = 0;
};

}  // namespace linnet
