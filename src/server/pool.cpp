#include "server/pool.h"

#include <algorithm>

#include "host/opening.h"

namespace linnet::server {
namespace {

using namespace host;

// Conversations whose caches are kept, beyond those that are running.
constexpr size_t kSpareSlots = 4;
constexpr std::chrono::milliseconds kQueueWatch{50};

template <typename Outcome>
bool lacked_memory(const Outcome& outcome) {
  return !outcome.ok() && outcome.error().code == ErrorCode::kOutOfMemory;
}

// None is the client's fault.
Error load_failure(const Installed& model, const Error& cause) {
  if (cause.code == ErrorCode::kNotFound)
    return fail(ErrorCode::kBusy, "a file of ", model.name,
                " has gone; if it was not just replaced, pull it again");
  return fail(cause.code == ErrorCode::kOutOfMemory ? cause.code : ErrorCode::kIo, "cannot load ", model.name,
              ": ", cause.message);
}

size_t hash_of(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

// Null if `is_candidate` takes none.
template <typename Item>
Item* longest_unused(std::list<Item>& items, const auto& is_candidate) {
  Item* oldest = nullptr;
  for (Item& item : items) {
    if (is_candidate(item) && (!oldest || item.last_used < oldest->last_used)) oldest = &item;
  }
  return oldest;
}

linnet_session_options options_for(const Pool::Wish& wish, linnet_session_options usual) {
  usual.overflow = wish.rolls ? LINNET_OVERFLOW_ROLL : LINNET_OVERFLOW_ERROR;
  return usual;
}

}  // namespace

Pool::Lease::~Lease() {
  if (!pool_) return;
  const Lock lock(pool_->mutex_);
  --pool_->running_, --resident_->leases, ++pool_->ended_;
  resident_->last_used = pool_->clock_.seconds();
  if (slot_) slot_->is_lent = false, slot_->last_used = resident_->last_used;
  pool_->sweep();
  pool_->changed_.notify_all();
}

linnet_model* Pool::Lease::model() const {
  return resident_->model.get();
}

linnet_session* Pool::Lease::session() const {
  return slot_->session.get();
}

Status Pool::Lease::with_room(const Exchange& exchange, const std::function<Status()>& work) const {
  for (;;) {
    const uint64_t ended = pool_->ended_;
    Status status = work();
    if (!lacked_memory(status)) return status;
    Lock lock(pool_->mutex_);
    if (pool_->ended_ != ended || pool_->evict_one()) continue;
    if (pool_->starved_ + 1 == pool_->running_) return status;
    ++pool_->starved_;
    const Status waited = pool_->await(lock, exchange, [&] { return pool_->ended_ != ended; });
    --pool_->starved_;
    LINNET_TRY(waited);
  }
}

Status Pool::await(Lock& lock, const Exchange& exchange, const std::function<bool()>& condition) {
  do {
    LINNET_TRY(exchange.still_wanted());
  } while (!changed_.wait_for(lock, kQueueWatch, condition));
  return {};
}

Pool::Pool(Home home, const Options& options)
    : home_(std::move(home)),
      options_(options),
      spare_bytes_(
          std::max(linnet_engine_budget_used(options.planner), linnet_engine_budget_used(options.engine)) -
          linnet_engine_budget_used(options.engine)) {}

// It refuses what could never fit, before anything is unloaded for it.
Result<linnet_memory_use> Pool::plan(const Wish& wish) const {
  linnet_memory_use use = {.size = sizeof use};
  if (!wish.needs_session) return use;
  const Result<Container> file = open_description(wish.model.model);
  if (!file.ok()) return load_failure(wish.model, file.error());
  linnet_session_options options = options_for(wish, options_.session);
  // Apps ask Ollama for a huge context, to get the model's own.
  if (wish.context > 0) options.context = std::min(wish.context, file->text().trained_context);
  LINNET_TRY(call(linnet_fit, options_.planner, wish.model.model.c_str(), &options, &use));
  return use;
}

Result<Pool::Lease> Pool::acquire(const Wish& wish, const Exchange& exchange) {
  LINNET_ASSIGN(const linnet_memory_use planned, plan(wish));
  Lock lock(mutex_);
  if (running_ + queue_.size() >= size_t{options_.parallel} + options_.queue)
    return fail(ErrorCode::kBusy, "the server is busy, and its queue of ", options_.queue,
                " is full; try again");
  const auto leave_queue = [this](const Wish* own) {
    queue_.remove(own);
    changed_.notify_all();
  };
  queue_.push_back(&wish);
  const std::unique_ptr<const Wish, decltype(leave_queue)> place(&wish, leave_queue);
  LINNET_TRY(await(lock, exchange,
                   [&] { return queue_.front() == &wish && running_ < options_.parallel && starved_ == 0; }));

  for (;;) {
    const size_t others = running_;
    Result<Lease> lease = admit(wish, planned, lock);
    if (!lacked_memory(lease) || others == 0) return lease;
    LINNET_TRY(await(lock, exchange, [&] { return running_ < others; }));
  }
}

Result<Pool::Lease> Pool::admit(const Wish& wish, const linnet_memory_use& planned, Lock& lock) {
  Result<Resident*> loaded = load(wish.model, lock);
  while (lacked_memory(loaded) && evict_one()) loaded = load(wish.model, lock);
  LINNET_ASSIGN(Resident* const resident, loaded);
  resident->keep_alive = wish.keep_alive.value_or(resident->keep_alive);
  resident->last_used = clock_.seconds();
  ++resident->leases;
  const Result<Slot*> slot =
      wish.needs_session ? find_slot(*resident, wish, planned) : Result<Slot*>(nullptr);
  if (!slot.ok()) {
    --resident->leases;
    return slot.error();
  }
  if (Slot* const found = *slot) {
    found->is_lent = true;
    found->transcript_bytes = wish.transcript.size(), found->transcript_hash = hash_of(wish.transcript);
    resident->context = planned.context;
  }
  ++running_;
  return Lease(*this, *resident, *slot);
}

Result<Pool::Resident*> Pool::load(const Installed& model, Lock& lock) {
  Resident fresh = {.installed = model, .keep_alive = options_.keep_alive};
  for (Resident& other : residents_) {
    if (other.installed.name == model.name && other.installed.digest == model.digest) return &other;
    if (other.installed.model != model.model) continue;
    fresh.model = other.model;
    if (other.installed.adapter == model.adapter) fresh.adapter = other.adapter;
  }
  // Hashing may take seconds. This request stays first in the queue, so no other loads meanwhile.
  const auto open = [&]() -> Status {
    const auto relock = [](Lock* released) { released->lock(); };
    lock.unlock();
    const std::unique_ptr<Lock, decltype(relock)> released(&lock, relock);
    if (!fresh.model) {
      LINNET_ASSIGN(fresh.model, open_model(home_, options_.engine, model.model));
    }
    if (!fresh.adapter && !model.adapter.empty()) {
      LINNET_ASSIGN(fresh.adapter, open_adapter(home_, fresh.model.get(), model.adapter));
    }
    return {};
  };
  if (const Status status = open(); !status.ok()) return load_failure(model, status.error());
  for (Resident& outdated : residents_) {
    if (outdated.installed.name == model.name) outdated.keep_alive = 0;
  }
  return &residents_.emplace_back(std::move(fresh));
}

// Any session would give the same answer, and can borrow a prefix from the others. The choice only decides
// which conversation's cache is lost.
Result<Pool::Slot*> Pool::find_slot(const Resident& resident, const Wish& wish,
                                    const linnet_memory_use& planned) {
  const auto suits = [&](const Slot& slot) {
    return !slot.is_lent && slot.serves(resident) && slot.rolls == wish.rolls &&
           slot.memory.context == planned.context;
  };
  Slot* earlier_turn = nullptr;
  for (Slot& slot : slots_) {
    if (!suits(slot) || (earlier_turn && earlier_turn->transcript_bytes > slot.transcript_bytes)) continue;
    if (slot.transcript_hash == hash_of(std::string_view(wish.transcript).substr(0, slot.transcript_bytes)))
      earlier_turn = &slot;
  }
  if (earlier_turn) return earlier_turn;
  const auto has_room = [&] {
    return slots_.size() < options_.parallel + kSpareSlots && linnet_engine_budget_used(options_.engine) +
                                                                      planned.cache_bytes +
                                                                      planned.work_bytes + spare_bytes_ <=
                                                                  linnet_engine_budget(options_.engine);
  };
  while (!has_room()) {
    Slot* const oldest = longest_unused(slots_, [](const Slot& one) { return !one.is_lent; });
    if (oldest && suits(*oldest)) return oldest;
    if (evict_one()) continue;
    if (running_ > 0) return fail(ErrorCode::kOutOfMemory, "other requests have the memory");
    break;
  }
  Result<Slot*> made = make_slot(resident, wish, planned);
  if (!lacked_memory(made) || running_ > 0) return made;
  linnet_engine_release_memory(options_.engine, LINNET_PRESSURE_MODERATE);  // Grammars that were kept.
  return make_slot(resident, wish, planned);
}

Result<Pool::Slot*> Pool::make_slot(const Resident& resident, const Wish& wish,
                                    const linnet_memory_use& planned) {
  linnet_session_options options = options_for(wish, options_.session);
  options.context = planned.context, options.cache = planned.cache, options.adapter = resident.adapter.get();
  linnet_session* session = nullptr;
  LINNET_TRY(call(linnet_session_create, resident.model.get(), &options, &session));
  return &slots_.emplace_back(
      Slot{resident.model, resident.adapter, SessionHandle(session), planned, wish.rolls});
}

bool Pool::evict_one() {
  if (const Slot* slot = longest_unused(slots_, [](const Slot& one) { return !one.is_lent; })) {
    slots_.remove_if([&](const Slot& one) { return &one == slot; });
    return true;
  }
  const Resident* resident = longest_unused(residents_, [](const Resident& one) { return one.leases == 0; });
  return residents_.remove_if([&](const Resident& one) { return &one == resident; }) > 0;
}

void Pool::sweep() {
  const auto is_awaited = [&](const Resident& one) {
    return std::ranges::any_of(queue_, [&](const Wish* wish) {
      return wish->model.name == one.installed.name && wish->model.digest == one.installed.digest;
    });
  };
  residents_.remove_if([&](const Resident& one) {
    return one.leases == 0 && clock_.seconds() - one.last_used >= one.keep_alive && !is_awaited(one);
  });
  slots_.remove_if([&](const Slot& slot) {
    return std::ranges::none_of(residents_, std::bind_front(&Slot::serves, &slot));
  });
}

void Pool::unload(std::string_view name) {
  const Lock lock(mutex_);
  for (Resident& resident : residents_) {
    if (is_same_name(resident.installed.name, name)) resident.keep_alive = 0;
  }
  sweep();
}

void Pool::tidy() {
  const Lock lock(mutex_);
  sweep();
}

Pool::State Pool::state() const {
  const Lock lock(mutex_);
  State state = {running_, queue_.size()};
  for (const Resident& one : residents_) {
    uint64_t bytes = one.installed.bytes;
    for (const Slot& slot : slots_)
      bytes += slot.serves(one) ? slot.memory.cache_bytes + slot.memory.work_bytes : 0;
    state.loaded.push_back({one.installed, bytes, one.context,
                            one.keep_alive - (one.leases > 0 ? 0 : clock_.seconds() - one.last_used)});
  }
  return state;
}

}  // namespace linnet::server
