#include "compiler/gguf/header.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/json.h"
#include "compiler/gguf/blocks.h"

namespace linnet {
namespace {

enum GgufType : uint8_t {
  kGgufU8,
  kGgufI8,
  kGgufU16,
  kGgufI16,
  kGgufU32,
  kGgufI32,
  kGgufF32,
  kGgufFlag,
  kGgufString,
  kGgufList,
  kGgufU64,
  kGgufI64,
  kGgufF64
};
constexpr uint8_t kGgufTypeBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr size_t kMaxDimensions = 4, kMaxNameBytes = 256, kMaxShortList = 1024;
constexpr size_t kMaxGgufKeys = 4096, kMaxGgufTensors = 65536, kMaxListItems = size_t{1} << 22;

double gguf_number(uint32_t type, const uint8_t* at) {
  switch (type) {
    case kGgufI8: return load<int8_t>(at);
    case kGgufU16: return load<uint16_t>(at);
    case kGgufI16: return load<int16_t>(at);
    case kGgufU32: return load<uint32_t>(at);
    case kGgufI32: return load<int32_t>(at);
    case kGgufF32: return load<float>(at);
    case kGgufU64: return static_cast<double>(load<uint64_t>(at));
    case kGgufI64: return static_cast<double>(load<int64_t>(at));
    case kGgufF64: return load<double>(at);
    default: return *at;
  }
}

Json gguf_number_as_json(uint32_t type, double number) {
  if (type == kGgufFlag) return number != 0;
  if (!std::isfinite(number)) return "not a finite number";
  if (type == kGgufF32 || type == kGgufF64 || std::abs(number) > 0x1p53) return number;
  return number < 0 ? Json(static_cast<int64_t>(number)) : Json(static_cast<uint64_t>(number));
}

Result<uint64_t> read_gguf_count(FieldReader& reader, std::string_view what, uint64_t most) {
  LINNET_ASSIGN(const uint64_t count, reader.number<uint64_t>());
  if (count > most)
    return fail(ErrorCode::kLimit, "it lists ", count, ' ', what, ", and the limit is ", most);
  return count;
}

Result<std::string_view> read_gguf_name(FieldReader& reader) {
  LINNET_ASSIGN(const uint64_t length, read_gguf_count(reader, "bytes in a name", kMaxNameBytes));
  LINNET_ASSIGN(const Bytes bytes, reader.take(length));
  if (std::ranges::any_of(bytes, [](uint8_t byte) { return byte < ' ' || byte > '~'; }))
    return fail(ErrorCode::kMalformed, "the name of a key or a tensor is not printable ASCII");
  return text_of(bytes);
}

Result<GgufValue> read_gguf_value(FieldReader& reader) {
  GgufValue value;
  LINNET_ASSIGN(value.type, reader.number<uint32_t>());
  value.is_list = value.type == kGgufList;
  if (value.is_list) {
    LINNET_ASSIGN(value.type, reader.number<uint32_t>());
    LINNET_ASSIGN(value.count, read_gguf_count(reader, "items", kMaxListItems));
  }
  if (value.type > kGgufF64 || value.type == kGgufList)
    return fail(ErrorCode::kMalformed, "a value has the unknown type ", value.type);
  const Bytes start = reader.rest();
  LINNET_TRY(reader.take(value.count, kGgufTypeBytes[value.type]));
  for (uint64_t i = 0; value.type == kGgufString && i < value.count; ++i) LINNET_TRY(reader.text<uint64_t>());
  value.items = start.first(start.size() - reader.rest().size());
  return value;
}

// A tensor's bytes, counted from the start of the data.
struct GgufExtent {
  uint64_t offset, bytes;
  std::string_view name;

  auto operator<=>(const GgufExtent&) const = default;
};

Result<GgufExtent> read_gguf_tensor(FieldReader& reader, std::string_view name, GgufTensor& tensor) {
  LINNET_ASSIGN(const uint32_t dimensions, reader.number<uint32_t>());
  if (dimensions == 0 || dimensions > kMaxDimensions)
    return fail(ErrorCode::kMalformed, "it has ", dimensions, " dimensions");
  std::optional<uint64_t> elements = 1;
  for (uint32_t i = 0; i < dimensions; ++i) {
    LINNET_ASSIGN(const uint64_t size, reader.number<uint64_t>());
    tensor.shape.insert(tensor.shape.begin(), size);
    if (elements) elements = checked_multiply(*elements, size);
  }
  LINNET_ASSIGN(tensor.type, reader.number<uint32_t>());
  LINNET_ASSIGN(const uint64_t offset, reader.number<uint64_t>());
  const std::optional<BlockType> type = block_type(tensor.type);
  if (!type) return fail(ErrorCode::kUnsupported, "its type, number ", tensor.type, ", is not supported");
  if (!type->supported) return fail(ErrorCode::kUnsupported, "its type, ", type->name, ", is not supported");
  if (tensor.shape.back() % type->weights != 0)
    return fail(ErrorCode::kMalformed, "a row of ", tensor.shape.back(), " is not whole blocks of ",
                type->name);
  const auto bytes = elements ? checked_multiply(*elements / type->weights, type->bytes) : std::nullopt;
  if (!bytes || *bytes == 0) return fail(ErrorCode::kMalformed, "its shape is impossible");
  return GgufExtent{offset, *bytes, name};
}

Status place_gguf_tensors(GgufHeader& header, std::vector<GgufExtent> extents, Bytes file, size_t listed) {
  double alignment = 32;
  if (const auto given = header.metadata.find("general.alignment"); given != header.metadata.end())
    alignment = given->second.type == kGgufU32 && given->second.count == 1 ? given->second.numbers()[0] : 0;
  if (!std::has_single_bit(static_cast<uint32_t>(alignment)))
    return fail(ErrorCode::kMalformed, "its alignment is not a power of two");
  const Bytes data = file.subspan(std::min(round_up(listed, static_cast<size_t>(alignment)), file.size()));
  std::ranges::sort(extents);
  for (size_t i = 0; i < extents.size(); ++i) {
    const auto& [offset, bytes, name] = extents[i];
    if (!fits_within(offset, bytes, data.size()))
      return fail(ErrorCode::kTruncated, "it ends before the tensor ", name, " does");
    if (i > 0 && extents[i - 1].offset + extents[i - 1].bytes > offset)
      return fail(ErrorCode::kMalformed, "the tensors ", extents[i - 1].name, " and ", name, " overlap");
    header.tensors[name].data = data.subspan(offset, bytes);
  }
  return {};
}

}  // namespace

Result<Bytes> FieldReader::take(uint64_t count, uint64_t each) {
  const std::optional<uint64_t> bytes = checked_multiply(count, each);
  if (!bytes || *bytes > rest_.size()) return fail(ErrorCode::kTruncated, "it is cut short");
  return std::exchange(rest_, rest_.subspan(*bytes)).first(*bytes);
}

std::vector<std::string_view> GgufValue::strings() const {
  std::vector<std::string_view> all(type == kGgufString ? count : 0);
  FieldReader reader(items);
  for (std::string_view& text : all) text = *reader.text<uint64_t>();
  return all;
}

std::vector<double> GgufValue::numbers() const {
  std::vector<double> all(type == kGgufString ? 0 : count);
  for (size_t i = 0; i < all.size(); ++i) all[i] = gguf_number(type, &items[i * kGgufTypeBytes[type]]);
  return all;
}

uint64_t GgufTensor::elements() const {
  return std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

void GgufTensor::read(uint64_t first, std::span<float> into) const {
  const BlockType block = block_type(type).value_or(BlockType{.weights = 1});
  const size_t lead = first % block.weights, count = divide_up(lead + into.size(), block.weights);
  const Bytes blocks = data.subspan(first / block.weights * block.bytes, count * block.bytes);
  if (count * block.weights == into.size()) return dequantise_blocks(type, blocks, into);
  std::vector<float> whole(count * block.weights);
  dequantise_blocks(type, blocks, whole);
  std::ranges::copy(std::span(whole).subspan(lead, into.size()), into.begin());
}

Result<GgufHeader> GgufHeader::read(Bytes file) {
  FieldReader reader(file);
  LINNET_ASSIGN(const Bytes magic, reader.take(4));
  if (text_of(magic) != "GGUF") return fail(ErrorCode::kMalformed, "it is not a GGUF file");
  LINNET_ASSIGN(const uint32_t version, reader.number<uint32_t>());
  if (version == 2 << 24 || version == 3 << 24)
    return fail(ErrorCode::kUnsupported, "big-endian GGUF is not supported");
  if (version != 2 && version != 3)
    return fail(ErrorCode::kUnsupported, "GGUF version ", version, " is not supported");
  LINNET_ASSIGN(const uint64_t tensors, read_gguf_count(reader, "tensors", kMaxGgufTensors));
  LINNET_ASSIGN(const uint64_t keys, read_gguf_count(reader, "keys", kMaxGgufKeys));

  GgufHeader header;
  for (uint64_t i = 0; i < keys; ++i) {
    LINNET_ASSIGN(const std::string_view key, read_gguf_name(reader));
    if (header.metadata.contains(key)) return fail(ErrorCode::kMalformed, "it has the key ", key, " twice");
    LINNET_ASSIGN(header.metadata[key], within(key, read_gguf_value(reader)));
  }
  std::vector<GgufExtent> extents;
  for (uint64_t i = 0; i < tensors; ++i) {
    LINNET_ASSIGN(const std::string_view name, read_gguf_name(reader));
    if (header.tensors.contains(name))
      return fail(ErrorCode::kMalformed, "it has the tensor ", name, " twice");
    LINNET_ASSIGN(extents.emplace_back(),
                  within(concat("the tensor ", name), read_gguf_tensor(reader, name, header.tensors[name])));
  }
  LINNET_TRY(place_gguf_tensors(header, std::move(extents), file, file.size() - reader.rest().size()));
  return header;
}

Json GgufHeader::settings() const {
  Json all = Json::object();
  for (const auto& [key, value] : metadata) {
    if (value.count > kMaxShortList) continue;
    Json items = Json::array();
    for (const std::string_view text : value.strings()) items.push_back(text);
    for (const double number : value.numbers()) items.push_back(gguf_number_as_json(value.type, number));
    all[std::string(key)] = value.is_list ? std::move(items) : std::move(items[0]);
  }
  return all;
}

}  // namespace linnet
