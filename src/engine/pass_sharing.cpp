#include "engine/pass_sharing.h"

#include "platform/clock.h"

namespace linnet {
namespace {

// Waiting for a session that is late costs the others at most this share of a pass, once.
constexpr double kPatience = 0.5;

bool needs_own_sequence(const Op& op) {
  return std::holds_alternative<AttentionOp>(op) || std::holds_alternative<ConvolutionOp>(op) ||
         std::holds_alternative<DeltaOp>(op);
}

}  // namespace

void PassSharing::append(Seat& seat) {
  Seat** link = &first_;
  while (*link) link = &(*link)->next_;
  *link = &seat;
}

void PassSharing::Seat::unlink() {
  Seat** link = &all_.first_;
  while (*link != this) link = &(*link)->next_;
  *link = std::exchange(next_, nullptr);
}

bool PassSharing::Seat::suits(const Seat& other) const {
  return &other != this && other.options_.adapter == options_.adapter &&
         other.options_.float_activations == options_.float_activations;
}

bool PassSharing::Seat::join() {
  const std::scoped_lock lock(all_.mutex_);
  if (!std::exchange(has_joined_, true)) all_.append(*this);
  for (const Seat* other = all_.first_; other; other = other->next_) {
    if (suits(*other)) return true;
  }
  return false;
}

void PassSharing::Seat::leave() {
  if (!std::exchange(has_joined_, false)) return;
  const std::scoped_lock lock(all_.mutex_);
  unlink();
  state_ = kAway;
  all_.changed_.notify_all();
}

bool PassSharing::Seat::awaits_another() const {
  for (const Seat* other = all_.first_; other; other = other->next_) {
    if (suits(*other) && other->state_ == kExpected) return true;
  }
  return false;
}

void PassSharing::Seat::take_part(const Part& part) {
  std::unique_lock lock(all_.mutex_);
  part_ = part;
  state_ = kWaiting;
  for (Stopwatch waited; state_ >= kWaiting;) {
    const double patience = kPatience * all_.last_seconds_ - waited.seconds();
    if (all_.is_running_) {
      all_.changed_.wait(lock);
      waited = {};
    } else if (patience > 0 && awaits_another()) {
      all_.changed_.wait_for(lock, std::chrono::duration<double>(patience));
    } else {
      lead(lock);
    }
  }
}

void PassSharing::Seat::lead(std::unique_lock<std::mutex>& lock) {
  std::array<Seat*, kSweepTokens> seats = {this};
  std::array<Part*, kSweepTokens> parts = {&part_};
  size_t count = 1;
  for (Seat* other = all_.first_; other; other = other->next_) {
    if (!suits(*other)) continue;
    if (other->state_ == kExpected) other->state_ = kAway;
    if (other->state_ != kWaiting || count == std::min(seats.size(), options_.batch)) continue;
    other->state_ = kInPass;
    parts[count] = &other->part_;
    seats[count++] = other;
  }
  all_.is_running_ = true;
  lock.unlock();
  const Stopwatch clock;
  all_.run(std::span(parts).first(count));
  lock.lock();
  all_.last_seconds_ = clock.seconds();
  all_.is_running_ = false;
  for (Seat* seat : std::span(seats).first(count)) {
    seat->state_ = kExpected;
    seat->unlink();
    all_.append(*seat);
  }
  all_.changed_.notify_all();
}

void PassSharing::run(std::span<Part* const> parts) const {
  std::array<Token, kSweepTokens> tokens{};
  const Batch all = {.tokens = std::span(tokens).first(parts.size()),
                     .outputs = parts.size(),
                     .arena = parts[0]->batch.arena};
  for (size_t row = 0; row < parts.size(); ++row) {
    Batch& own = parts[row]->batch;
    tokens[row] = own.tokens[0];
    own.arena = all.arena;
    own.rows_before = row;
    own.rows_after = parts.size() - 1 - row;
  }
  for (size_t op = 0; op + 1 < plan_.ops.size(); ++op) {
    if (needs_own_sequence(plan_.ops[op])) {
      for (Part* part : parts) part->backend->run(part->batch, op, op + 1);
    } else {
      parts[0]->backend->run(all, op, op + 1);
    }
    residency_.unload_streamed();
  }
  for (Part* part : parts) part->backend->write_logits(part->batch, part->logits);
}

}  // namespace linnet
