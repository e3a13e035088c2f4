#pragma once

#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "text/tokenizer/schema.h"

namespace linnet::tokenizing {

Error malformed(std::string_view what);

// The first index in [low, high) at which `is_before` is false, or `high`. Unlike std::partition_point
// it has no precondition: on unsorted data it gives some index in [low, high].
template <typename IsBefore>
size_t bisect(size_t low, size_t high, const IsBefore& is_before) {
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Unsigned numbers of 1 to 32 bits each, read in place.
class PackedArray {
 public:
  PackedArray() = default;
  PackedArray(const uint8_t* data, size_t size, uint32_t bits)
      : data_(data), size_(size), bits_(bits), mask_((uint64_t{1} << bits) - 1) {}

  size_t size() const { return size_; }
  uint32_t operator[](size_t index) const {
    const uint64_t bit = index * bits_;
    return static_cast<uint32_t>(load<uint64_t>(data_ + bit / 8) >> bit % 8 & mask_);
  }

 private:
  const uint8_t* data_ = nullptr;
  size_t size_ = 0;
  uint64_t bits_ = 0, mask_ = 0;
};

// Byte strings, read in place. String i runs from offsets[i] to offsets[i + 1].
struct StringList {
  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t index) const {
    const uint32_t begin = offsets[index];
    return {bytes.data() + begin, offsets[index + 1] - begin};
  }
  // The index of `wanted` in a sorted list.
  std::optional<size_t> find(std::string_view wanted) const;
  // Whether the strings ascend, with none repeated, and each is one or more whole characters.
  bool is_sorted_text() const;
  // Calls visit(index) for each string that `text` begins with, shortest first. Needs is_sorted_text().
  template <typename Visit>
  void for_each_prefix_of(std::string_view text, const Visit& visit) const {
    // As in a trie: [low, high) are the longer strings that begin with the bytes so far.
    for (size_t depth = 0, low = 0, high = size(); low < high && depth < text.size(); ++depth) {
      const auto byte = static_cast<uint8_t>(text[depth]);
      const auto byte_of = [&](size_t i) { return static_cast<uint8_t>((*this)[i][depth]); };
      low = bisect(low, high, [&](size_t i) { return byte_of(i) < byte; });
      high = bisect(low, high, [&](size_t i) { return byte_of(i) == byte; });
      if (low < high && (*this)[low].size() == depth + 1) visit(low++);
    }
  }

  PackedArray offsets;
  std::string_view bytes;
  size_t longest = 0;
};

// Takes fields from the front of a section. Whatever it returns lies within the section.
class SectionReader {
 public:
  explicit SectionReader(Bytes section) : rest_(section) {}

  bool at_end() const { return rest_.empty(); }
  Result<uint32_t> number();
  Result<uint32_t> number_up_to(size_t most);
  // A bool, or an enum that counts from 0 to `last`.
  template <typename T>
  Result<T> choice(T last) {
    LINNET_ASSIGN(const uint32_t value, number_up_to(static_cast<size_t>(last)));
    return static_cast<T>(value);
  }
  // Valid UTF-8 of at most kMaxStringBytes.
  Result<std::string_view> text();
  Result<PackedArray> array();
  Result<PackedArray> array_of(size_t size);
  Result<StringList> strings();

 private:
  Result<Bytes> take(uint64_t length);
  Result<std::string_view> blob();

  Bytes rest_;
};

}  // namespace linnet::tokenizing
