#pragma once

#include <map>

#include "platform/file.h"

namespace linnet {

struct GgufTensor {
  uint32_t type = 0;            // ggml's number for it; 0 is f32.
  std::vector<uint64_t> shape;  // Innermost dimension first.
  Bytes data;                   // From its start to the end of the file: its length depends on the type.
};

// The tensors of a GGUF file of version 2 or 3, by name. They point into `file`.
Result<std::map<std::string, GgufTensor>> read_gguf_tensors(Bytes file);

// Reads a file's fields in order, and never past its end.
class FieldReader {
 public:
  explicit FieldReader(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }
  Result<Bytes> take(uint64_t count, uint64_t each = 1);

  template <typename T>
  Result<T> number() {
    LINNET_ASSIGN(const Bytes bytes, take(sizeof(T)));
    return load<T>(bytes.data());
  }
  template <typename Length>
  Result<std::string_view> text() {
    LINNET_ASSIGN(const Length length, number<Length>());
    LINNET_ASSIGN(const Bytes bytes, take(length));
    return text_of(bytes);
  }

 private:
  Bytes rest_;
};

}  // namespace linnet
