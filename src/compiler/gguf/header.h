#pragma once

#include <map>
#include <vector>

#include "base/bytes.h"
#include "base/json_fwd.h"
#include "base/result.h"

namespace linnet {

// A value in a GGUF file's metadata: a number, a flag, a string, or a list of one of these.
struct GgufValue {
  uint32_t type = 0;  // GGUF's number for the type of its items.
  bool is_list = false;
  uint64_t count = 1;
  Bytes items;

  // Each is empty if the items are of the other kind. A flag is 0 or 1.
  std::vector<std::string_view> strings() const;
  std::vector<double> numbers() const;
};

struct GgufTensor {
  uint32_t type = 0;            // ggml's number for it; 0 is f32.
  std::vector<uint64_t> shape;  // Outermost dimension first.
  Bytes data;

  uint64_t elements() const;
  // Any run of its elements, as floats. The type must be supported.
  void read(uint64_t first, std::span<float> into) const;
};

// All that a GGUF file of version 2 or 3 lists. It points into the file, where no two tensors overlap.
struct GgufHeader {
  std::map<std::string_view, GgufValue> metadata;
  std::map<std::string_view, GgufTensor> tensors;

  static Result<GgufHeader> read(Bytes file);
  // The metadata as one object, without the lists that are as long as a vocabulary.
  Json settings() const;
};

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
