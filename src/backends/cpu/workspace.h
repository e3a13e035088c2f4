#pragma once

#include <algorithm>

#include "backends/backend.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "format/adapter.h"
#include "kernels/kernels.h"
#include "platform/thread_pool.h"

namespace linnet {

struct CpuOptions {
  size_t batch = 0;    // The most rows in a batch.
  size_t context = 0;  // The most tokens in a sequence.
  bool float_activations = false;
  std::vector<CacheType> cache;  // For each layer.
  const BoundAdapter* adapter = nullptr;
  size_t trial_rows = 1;  // The most rows in a trial, or through the screen.
};

// What the parts of the CPU back end share. All of it outlives them.
struct CpuContext {
  const Program& program;
  const Kernels& kernels;
  ThreadPool& pool;
  CpuOptions options;

  const Tensor& tensor(TensorId id) const { return program.plan.tensors[id]; }
  const Buffer& buffer(BufferId id) const { return program.plan.buffers[id]; }
  const uint8_t* data(std::optional<TensorId> id) const { return id ? program.data[*id] : nullptr; }
};

// The rows of a batch that an operation works on.
struct Rows {
  size_t first, count;
};

// Calls visit(row, thread) for each, on all threads.
template <typename Visit>
void for_each_row(const CpuContext& context, Rows rows, const Visit& visit) {
  constexpr size_t kRowsPerChunk = 8;
  context.pool.run(divide_up(rows.count, kRowsPerChunk), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * kRowsPerChunk;
    for (size_t row = first; row < std::min(first + kRowsPerChunk, rows.count); ++row)
      visit(rows.first + row, thread);
  });
}

// Hands out zeroed memory from one block. Without a block it only counts, which is how its size is found.
class Scratch {
 public:
  explicit Scratch(uint8_t* block) : block_(block) {}

  template <typename T>
  T* take(size_t count) {
    const size_t first = std::exchange(bytes_, bytes_ + round_up(count * sizeof(T), kCacheLine));
    return block_ ? reinterpret_cast<T*>(block_ + first) : nullptr;
  }
  size_t bytes() const { return bytes_; }

 private:
  uint8_t* block_;
  size_t bytes_ = 0;
};

// Equal slices of scratch memory, each on cache lines of its own.
template <typename T>
class Slices {
 public:
  Slices(Scratch& scratch, size_t count, size_t length)
      : stride_(round_up(length * sizeof(T), kCacheLine)), bytes_(scratch.take<uint8_t>(count * stride_)) {}

  T* operator[](size_t index) const { return reinterpret_cast<T*>(bytes_ + index * stride_); }

 private:
  size_t stride_;
  uint8_t* bytes_;
};

inline void prefetch(Bytes bytes) {
  for (size_t at = 0; at < bytes.size(); at += kCacheLine) __builtin_prefetch(&bytes[at]);
}

inline const uint8_t* as_bytes(const float* values) {
  return reinterpret_cast<const uint8_t*>(values);
}

}  // namespace linnet
