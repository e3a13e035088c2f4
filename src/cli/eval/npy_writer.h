#pragma once

#include "platform/file.h"

namespace linnet::cli {

// Streams a float32 matrix into a NumPy file, which appears only on commit().
class NpyWriter {
 public:
  static Result<NpyWriter> create(const Path& path, size_t rows, size_t columns);

  Status append(std::span<const float> values) { return append_bytes(bytes_of(values)); }
  Status commit() { return out_.commit(); }

 private:
  explicit NpyWriter(AtomicFile out) : out_(std::move(out)) {}
  Status append_bytes(Bytes bytes);

  AtomicFile out_;
  uint64_t written_ = 0;
};

}  // namespace linnet::cli
