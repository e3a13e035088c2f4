#include "text/tokenizer/section.h"

#include "base/utf8.h"

namespace linnet::tokenizing {

Error malformed(std::string_view what) {
  return fail(ErrorCode::kMalformed, what);
}

std::optional<size_t> StringList::find(std::string_view wanted) const {
  const size_t index = bisect(0, size(), [&](size_t i) { return (*this)[i] < wanted; });
  if (index == size() || (*this)[index] != wanted) return std::nullopt;
  return index;
}

bool StringList::is_sorted_text() const {
  for (size_t i = 0; i < size(); ++i) {
    const std::string_view before = i > 0 ? (*this)[i - 1] : "";
    if (before >= (*this)[i] || !is_valid_utf8((*this)[i])) return false;
  }
  return true;
}

Result<Bytes> SectionReader::take(uint64_t length) {
  if (length > rest_.size())
    return fail(ErrorCode::kMalformed, "a field needs ", length, " bytes, but ", rest_.size(), " are left");
  const Bytes taken = rest_.first(length);
  rest_ = rest_.subspan(length);
  return taken;
}

Result<uint32_t> SectionReader::number() {
  LINNET_ASSIGN(const Bytes bytes, take(sizeof(uint32_t)));
  return load<uint32_t>(bytes.data());
}

Result<uint32_t> SectionReader::number_up_to(size_t most) {
  LINNET_ASSIGN(const uint32_t value, number());
  if (value > most) return fail(ErrorCode::kMalformed, "expected a number up to ", most, ", got ", value);
  return value;
}

Result<std::string_view> SectionReader::blob() {
  LINNET_ASSIGN(const uint32_t length, number());
  LINNET_ASSIGN(const Bytes bytes, take(length));
  return text_of(bytes);
}

Result<std::string_view> SectionReader::text() {
  LINNET_ASSIGN(const std::string_view bytes, blob());
  if (bytes.size() > kMaxStringBytes || !is_valid_utf8(bytes))
    return malformed("a step's text is too long or not UTF-8");
  return bytes;
}

Result<PackedArray> SectionReader::array() {
  LINNET_ASSIGN(const uint32_t size, number());
  LINNET_ASSIGN(const uint32_t bits, number_up_to(32));
  if (bits == 0) return malformed("an array's elements have no bits");
  LINNET_ASSIGN(const Bytes data, take(uint64_t{size} * bits / 8 + kArrayPadding));
  return PackedArray(data.data(), size, bits);
}

Result<PackedArray> SectionReader::array_of(size_t size) {
  LINNET_ASSIGN(const PackedArray values, array());
  if (values.size() != size)
    return fail(ErrorCode::kMalformed, "expected an array of ", size, " elements, got ", values.size());
  return values;
}

Result<StringList> SectionReader::strings() {
  LINNET_ASSIGN(const PackedArray offsets, array());
  LINNET_ASSIGN(const std::string_view bytes, blob());
  if (offsets.size() == 0 || offsets.size() > kMaxTokens + 1) return malformed("a list has a wrong size");
  size_t longest = 0;
  for (size_t i = 0, begin = 0; i < offsets.size(); ++i) {
    const size_t end = offsets[i];
    if (end < begin || end > bytes.size() || end - begin > kMaxStringBytes)
      return malformed("a string has wrong bounds");
    longest = std::max(longest, end - begin);
    begin = end;
  }
  return StringList{offsets, bytes, longest};
}

}  // namespace linnet::tokenizing
