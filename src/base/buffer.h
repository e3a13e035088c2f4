#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace linnet {

inline constexpr size_t kCacheLine = 64;

// Zeroed values that start on a cache line.
template <typename T>
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t count)
      : values_(new(std::align_val_t{kCacheLine}) T[count]()), count_(count) {}

  T* data() const { return values_.get(); }
  size_t size() const { return count_; }
  T& operator[](size_t index) const { return values_[index]; }

 private:
  struct Release {
    void operator()(T* values) const { ::operator delete[](values, std::align_val_t{kCacheLine}); }
  };

  std::unique_ptr<T[], Release> values_;
  size_t count_ = 0;
};

}  // namespace linnet
