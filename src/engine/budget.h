#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

namespace linnet {

// How much of an engine's memory is spoken for. Thread-safe.
class Budget {
 public:
  // Bytes that count until it is destroyed. The budget must outlive it.
  class Claim {
   public:
    Claim() = default;
    Claim(Claim&& other) noexcept { *this = std::move(other); }
    Claim& operator=(Claim&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Claim() {
      if (budget_) budget_->used_ -= bytes_;
    }

    uint64_t bytes() const { return bytes_; }
    void shrink_to(uint64_t bytes) {
      if (bytes < bytes_) budget_->used_ -= std::exchange(bytes_, bytes) - bytes;
    }

   private:
    friend Budget;

    Budget* budget_ = nullptr;
    uint64_t bytes_ = 0;
  };

  // `used` may be past the limit, and then nothing can be claimed.
  Budget(uint64_t limit, uint64_t used) : limit_(limit), used_(used) {}

  uint64_t limit() const { return limit_; }
  uint64_t used() const { return used_; }

  std::optional<Claim> claim(uint64_t bytes) {
    uint64_t seen = used_;
    do {
      if (seen > limit_ || bytes > limit_ - seen) return std::nullopt;
    } while (!used_.compare_exchange_weak(seen, seen + bytes));
    Claim made;
    made.budget_ = this;
    made.bytes_ = bytes;
    return made;
  }

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> used_;
};

}  // namespace linnet
