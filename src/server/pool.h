#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

#include "client/handles.h"
#include "platform/clock.h"
#include "server/exchange.h"
#include "store/catalog.h"

namespace linnet::server {

// Lends models and sessions to requests, in the order of their coming, and unloads what is idle to make room.
class Pool {
  struct Resident;
  struct Slot;

 public:
  struct Options {
    linnet_engine* engine;
    // Has nothing loaded, so a context does not depend on what else is. Its budget is a little smaller,
    // which leaves room for grammars.
    linnet_engine* planner;
    linnet_session_options session;
    uint32_t parallel, queue;
    double keep_alive;
  };

  struct Wish {
    const Installed& model;
    std::optional<double> keep_alive;
    bool needs_session = false, rolls = false;
    uint32_t context = 0;
    std::string transcript;  // A later turn's begins with it.
  };

  class Lease {
   public:
    Lease(Lease&& other) noexcept
        : pool_(std::exchange(other.pool_, nullptr)), resident_(other.resident_), slot_(other.slot_) {}
    ~Lease();

    linnet_model* model() const;
    linnet_session* session() const;
    // Tries again while it lacks memory, and something idle can go or another request may end.
    Status with_room(const Exchange& exchange, const std::function<Status()>& work) const;

   private:
    friend Pool;
    Lease(Pool& pool, Resident& resident, Slot* slot) : pool_(&pool), resident_(&resident), slot_(slot) {}

    Pool* pool_;
    Resident* resident_;
    Slot* slot_;
  };

  struct Loaded {
    Installed model;
    uint64_t bytes;
    uint32_t context;
    double seconds_left;
  };
  struct State {
    size_t running, waiting;
    std::vector<Loaded> loaded;
  };

  Pool(Home home, const Options& options);

  // kBusy if the queue is full.
  Result<Lease> acquire(const Wish& wish, const Exchange& exchange);
  // Once its requests have ended.
  void unload(std::string_view name);
  // Unloads what has been idle for its time.
  void tidy();
  State state() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  // A name that is loaded. Names share what they can.
  struct Resident {
    Installed installed;
    std::shared_ptr<linnet_model> model;
    std::shared_ptr<linnet_adapter> adapter;
    uint32_t leases = 0, context = 0;
    double keep_alive = 0, last_used = 0;
  };
  struct Slot {
    bool serves(const Resident& resident) const {
      return model == resident.model && adapter == resident.adapter;
    }

    std::shared_ptr<linnet_model> model;
    std::shared_ptr<linnet_adapter> adapter;
    client::SessionHandle session;
    linnet_memory_use memory;
    bool rolls = false, is_lent = false;
    size_t transcript_bytes = 0, transcript_hash = 0;
    double last_used = 0;
  };

  Status await(Lock& lock, const Exchange& exchange, const std::function<bool()>& condition);
  Result<linnet_memory_use> plan(const Wish& wish) const;
  Result<Lease> admit(const Wish& wish, const linnet_memory_use& planned, Lock& lock);
  Result<Resident*> load(const Installed& model, Lock& lock);
  Result<Slot*> find_slot(const Resident& resident, const Wish& wish, const linnet_memory_use& planned);
  Result<Slot*> make_slot(const Resident& resident, const Wish& wish, const linnet_memory_use& planned);
  bool evict_one();
  void sweep();

  const Home home_;
  const Options options_;
  const uint64_t spare_bytes_;
  const Stopwatch clock_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const Wish*> queue_;
  size_t running_ = 0, starved_ = 0;  // The latter are those of them that wait for memory.
  std::atomic<uint64_t> ended_ = 0;
  std::list<Resident> residents_;
  std::list<Slot> slots_;
};

}  // namespace linnet::server
