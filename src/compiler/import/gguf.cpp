#include "compiler/import/gguf.h"

#include "base/arithmetic.h"

namespace linnet {
namespace {

constexpr uint32_t kUint32 = 4, kString = 8, kArray = 9;
constexpr size_t kMaxDimensions = 4;

Status skip_values(FieldReader& reader, uint32_t type, uint64_t count) {
  constexpr uint8_t kSizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  if (type == kString) {
    for (uint64_t i = 0; i < count; ++i) LINNET_TRY(reader.text<uint64_t>());
    return {};
  }
  if (type >= std::size(kSizes) || type == kArray)
    return fail(ErrorCode::kMalformed, "a value has the unknown type ", type);
  LINNET_TRY(reader.take(count, kSizes[type]));
  return {};
}

// Passes over the metadata, and returns the alignment of the tensors' data.
Result<uint32_t> read_alignment(FieldReader& reader, uint64_t entries) {
  uint32_t alignment = 32;
  for (uint64_t i = 0; i < entries; ++i) {
    LINNET_ASSIGN(const std::string_view key, reader.text<uint64_t>());
    LINNET_ASSIGN(uint32_t type, reader.number<uint32_t>());
    if (key == "general.alignment" && type == kUint32) {
      LINNET_ASSIGN(alignment, reader.number<uint32_t>());
      continue;
    }
    uint64_t count = 1;
    if (type == kArray) {
      LINNET_ASSIGN(type, reader.number<uint32_t>());
      LINNET_ASSIGN(count, reader.number<uint64_t>());
    }
    LINNET_TRY(skip_values(reader, type, count));
  }
  if (alignment == 0) return fail(ErrorCode::kMalformed, "its alignment is 0");
  return alignment;
}

}  // namespace

Result<Bytes> FieldReader::take(uint64_t count, uint64_t each) {
  const std::optional<uint64_t> bytes = checked_multiply(count, each);
  if (!bytes || *bytes > rest_.size()) return fail(ErrorCode::kTruncated, "it is cut short");
  return std::exchange(rest_, rest_.subspan(*bytes)).first(*bytes);
}

Result<std::map<std::string, GgufTensor>> read_gguf_tensors(Bytes file) {
  FieldReader reader(file);
  LINNET_ASSIGN(const Bytes magic, reader.take(4));
  if (text_of(magic) != "GGUF") return fail(ErrorCode::kMalformed, "it is not a GGUF file");
  LINNET_ASSIGN(const uint32_t version, reader.number<uint32_t>());
  if (version != 2 && version != 3)
    return fail(ErrorCode::kUnsupported, "GGUF version ", version, " is not supported");
  LINNET_ASSIGN(const uint64_t count, reader.number<uint64_t>());
  LINNET_ASSIGN(const uint64_t entries, reader.number<uint64_t>());
  LINNET_ASSIGN(const uint32_t alignment, read_alignment(reader, entries));

  std::map<std::string, GgufTensor> tensors;
  std::vector<std::pair<GgufTensor*, uint64_t>> offsets;
  for (uint64_t i = 0; i < count; ++i) {
    LINNET_ASSIGN(const std::string_view name, reader.text<uint64_t>());
    LINNET_ASSIGN(const uint32_t dimensions, reader.number<uint32_t>());
    if (dimensions > kMaxDimensions)
      return fail(ErrorCode::kMalformed, "a tensor has ", dimensions, " dimensions");
    GgufTensor& tensor = tensors[std::string(name)] = {};
    for (uint32_t d = 0; d < dimensions; ++d) {
      LINNET_ASSIGN(tensor.shape.emplace_back(), reader.number<uint64_t>());
    }
    LINNET_ASSIGN(tensor.type, reader.number<uint32_t>());
    LINNET_ASSIGN(const uint64_t offset, reader.number<uint64_t>());
    offsets.emplace_back(&tensor, offset);
  }
  const uint64_t start = round_up(file.size() - reader.rest().size(), alignment);
  for (const auto& [tensor, offset] : offsets) {
    if (!fits_within(start, offset, file.size())) return fail(ErrorCode::kTruncated, "it is cut short");
    tensor->data = file.subspan(start + offset);
  }
  return tensors;
}

}  // namespace linnet
