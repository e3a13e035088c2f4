#pragma once

#include "backends/backend.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "kernels/kernels.h"
#include "platform/thread_pool.h"

namespace linnet {

struct CpuOptions {
  size_t batch = 0;    // The most rows in a batch.
  size_t context = 0;  // The most positions in a sequence.
  bool float_activations = false;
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

// Equal slices of one allocation, each on cache lines of its own.
template <typename T>
class Slices {
 public:
  Slices(size_t count, size_t length)
      : stride_(round_up(length, kCacheLine / sizeof(T))), values_(count * stride_) {}

  T* operator[](size_t index) const { return values_.data() + index * stride_; }

 private:
  size_t stride_;
  AlignedBuffer<T> values_;
};

inline void prefetch(Bytes bytes) {
  for (size_t at = 0; at < bytes.size(); at += kCacheLine) __builtin_prefetch(&bytes[at]);
}

inline const uint8_t* as_bytes(const float* values) {
  return reinterpret_cast<const uint8_t*>(values);
}

}  // namespace linnet
