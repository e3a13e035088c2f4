#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace linnet {

static_assert(std::endian::native == std::endian::little, "Linnet's files are read in place");

using Bytes = std::span<const uint8_t>;

// A model can sit at any offset of a descriptor, so nothing mapped from one is assumed to be aligned.
template <typename T>
[[gnu::always_inline]] inline T load(const uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <typename T>
[[gnu::always_inline]] inline void store(uint8_t* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <typename T>
Bytes bytes_of(std::span<T> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}
inline Bytes bytes_of(std::string_view text) {
  return bytes_of(std::span(text));
}
inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace linnet
