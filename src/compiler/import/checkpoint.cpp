#include "compiler/import/checkpoint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/json.h"
#include "compiler/import/source_file.h"

namespace linnet {
namespace {

constexpr uint64_t kLengthBytes = 8;
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr size_t kBlockElements = 16384;

// 0 for a type that is not known here.
uint64_t bytes_per_element(std::string_view dtype) {
  if (dtype == "F64" || dtype == "I64" || dtype == "U64") return 8;
  if (dtype == "F32" || dtype == "I32" || dtype == "U32") return 4;
  if (dtype == "F16" || dtype == "BF16" || dtype == "I16" || dtype == "U16") return 2;
  if (dtype == "I8" || dtype == "U8" || dtype == "BOOL" || dtype.starts_with("F8_")) return 1;
  return 0;
}

float from_f32(uint32_t bits) {
  return std::bit_cast<float>(bits);
}

float from_bf16(uint16_t bits) {
  return from_f32(uint32_t{bits} << 16);
}

// Free of branches, so that it vectorises, and of subnormal floats, which are slow on some CPUs.
float from_f16(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFu;
  const uint32_t is_subnormal = 0u - (magnitude < 0x400u);
  const uint32_t is_special = 0u - (magnitude >= 0x7C00u);
  const uint32_t normal = ((magnitude << 13) + ((127u - 15u) << 23)) | (is_special & 0x7F800000u);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24f);
  return from_f32((bits & 0x8000u) << 16 | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

// Converts a block at a time. Returns how many values come before the first that is not finite.
template <typename Bits, float (*convert)(Bits)>
Result<size_t> read_converted(const File& file, uint64_t offset, std::span<float> into) {
  // At -O2, GCC vectorises only loops of a fixed length.
  constexpr size_t kLanes = 32;
  std::array<Bits, kBlockElements> block;
  for (size_t done = 0; done < into.size(); done += block.size()) {
    const std::span<float> out = into.subspan(done, std::min(block.size(), into.size() - done));
    LINNET_TRY(file.read_at(offset + done * sizeof(Bits),
                            {reinterpret_cast<uint8_t*>(block.data()), out.size() * sizeof(Bits)}));
    uint32_t special = 0;
    const auto convert_one = [&](size_t i) {
      const float value = convert(block[i]);
      special |= (std::bit_cast<uint32_t>(value) & 0x7F800000u) == 0x7F800000u;
      out[i] = value;
    };
    size_t i = 0;
    for (; i + kLanes <= out.size(); i += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) convert_one(i + lane);
    }
    for (; i < out.size(); ++i) convert_one(i);
    if (special) {
      return done +
             (std::ranges::find_if(out, [](float value) { return !std::isfinite(value); }) - out.begin());
    }
  }
  return into.size();
}

Result<std::vector<uint64_t>> whole_numbers(const Json& entry, std::string_view key) {
  const Json* list = find_member(entry, key);
  if (!list || !list->is_array()) return fail(ErrorCode::kMalformed, '"', key, "\" must be a list");
  std::vector<uint64_t> numbers;
  for (const Json& item : *list) {
    LINNET_ASSIGN(const uint64_t number, within(key, json_as<uint64_t>(item)));
    numbers.push_back(number);
  }
  return numbers;
}

Result<uint64_t> product_of(std::span<const uint64_t> factors, uint64_t start) {
  std::optional<uint64_t> product = start;
  for (const uint64_t factor : factors) {
    product = checked_multiply(*product, factor);
    if (!product) return fail(ErrorCode::kMalformed, "its shape is too large");
  }
  return *product;
}

Result<std::string> read_string(const File& file, uint64_t offset, size_t count) {
  std::string bytes(count, '\0');
  LINNET_TRY(file.read_at(offset, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()}));
  return bytes;
}

Result<std::string> read_header(const File& file, uint64_t file_bytes) {
  const Path& path = file.name();
  LINNET_ASSIGN(const std::string start, read_string(file, 0, std::min<uint64_t>(file_bytes, 256)));
  LINNET_TRY(refuse_placeholder(path, start));
  if (file_bytes < kLengthBytes) return cut_short(path, "it ends inside its header");
  const auto length = load<uint64_t>(bytes_of(start).data());
  if (length == 0 || length > kMaxHeaderBytes) {
    return fail(ErrorCode::kMalformed, path.string(), " is not a safetensors file",
                start.starts_with("GGUF") ? ", but GGUF" : "");
  }
  if (!fits_within(kLengthBytes, length, file_bytes)) return cut_short(path, "it ends inside its header");
  return read_string(file, kLengthBytes, length);
}

// Judged by the name alone, since the Hugging Face cache links each file to a blob outside the folder.
bool stays_in_folder(const std::string& name) {
  const Path path = name;
  return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

// True of a dangling link too, which is then reported by its name.
bool has_entry(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

Error explain_missing_weights(const Path& folder) {
  std::error_code problem;
  std::vector<Path> entries;
  for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    entries.push_back(entry->path());
  }
  if (problem) {
    return fail(ErrorCode::kNotFound, "cannot open the folder ", folder.string(), ": ", problem.message());
  }
  std::ranges::sort(entries);
  const std::string lack =
      concat(folder.string(), " has no model.safetensors or model.safetensors.index.json");
  for (const Path& entry : entries) {
    const std::string name = entry.filename().string();
    if (name.ends_with(".gguf")) {
      return fail(ErrorCode::kUnsupported, lack, ", only the GGUF file ", name);
    }
    if (name.starts_with("pytorch_model") && name.ends_with(".bin")) {
      return fail(ErrorCode::kUnsupported, lack, ", only ", name,
                  ", a Python pickle; convert it to safetensors with transformers' save_pretrained");
    }
  }
  return fail(ErrorCode::kNotFound, lack);
}

}  // namespace

Result<Checkpoint> Checkpoint::open(const Path& folder) {
  Checkpoint checkpoint;
  if (const Path single = folder / "model.safetensors"; has_entry(single)) {
    LINNET_ASSIGN(checkpoint.tensors_, checkpoint.add_file(single));
  } else if (const Path index = folder / "model.safetensors.index.json"; has_entry(index)) {
    LINNET_TRY(checkpoint.add_shards(index));
  } else {
    return explain_missing_weights(folder);
  }
  return checkpoint;
}

Result<Checkpoint> Checkpoint::open_file(const Path& path) {
  Checkpoint checkpoint;
  LINNET_ASSIGN(checkpoint.tensors_, checkpoint.add_file(path));
  return checkpoint;
}

Result<Checkpoint::Tensors> Checkpoint::add_file(const Path& path) {
  LINNET_ASSIGN(File file, File::open(path));
  LINNET_ASSIGN(const File::Identity identity, file.identity());
  LINNET_ASSIGN(const std::string text, read_header(file, identity.size));
  LINNET_ASSIGN(const Json header, within(concat(path.string(), ": header"), parse_json(text)));
  if (!header.is_object())
    return fail(ErrorCode::kMalformed, path.string(), ": the header is no JSON object");
  const uint64_t data_start = kLengthBytes + text.size();

  const auto parse_tensor = [&](const Json& entry) -> Result<Tensor> {
    Tensor tensor{.file = files_.size()};
    LINNET_ASSIGN(tensor.dtype, member<std::string>(entry, "dtype"));
    LINNET_ASSIGN(tensor.shape, whole_numbers(entry, "shape"));
    LINNET_ASSIGN(tensor.elements, product_of(tensor.shape, 1));
    LINNET_ASSIGN(const auto range, whole_numbers(entry, "data_offsets"));
    if (range.size() != 2 || range[0] > range[1] || !fits_within(data_start, range[1], INT64_MAX)) {
      return fail(ErrorCode::kMalformed, "\"data_offsets\" is not a range of bytes");
    }
    tensor.offset = data_start + range[0];
    tensor.bytes = range[1] - range[0];
    const uint64_t width = bytes_per_element(tensor.dtype);
    LINNET_ASSIGN(const uint64_t needed, product_of(tensor.shape, width));
    if (width != 0 && needed != tensor.bytes) {
      return fail(ErrorCode::kMalformed, "its shape needs ", needed, " bytes, but it has ", tensor.bytes);
    }
    return tensor;
  };

  Tensors tensors;
  std::vector<std::tuple<uint64_t, uint64_t, std::string_view>> ranges;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") continue;
    LINNET_ASSIGN(Tensor tensor, within(concat(path.string(), ": tensor ", name), parse_tensor(entry)));
    if (tensor.bytes != 0) ranges.emplace_back(tensor.offset, tensor.offset + tensor.bytes, name);
    tensors.emplace(name, std::move(tensor));
  }
  std::ranges::sort(ranges);
  uint64_t covered = data_start;
  for (const auto& [begin, end, name] : ranges) {
    if (begin < covered)
      return fail(ErrorCode::kMalformed, path.string(), ": tensor ", name, " overlaps another");
    covered = end;
  }
  if (covered > identity.size)
    return cut_short(path, concat("it has ", identity.size, " of ", covered, " bytes"));
  files_.push_back(std::move(file));
  return tensors;
}

Status Checkpoint::add_shards(const Path& index_path) {
  LINNET_ASSIGN(const Json index, read_json_file(index_path));
  const Json* weight_map = find_member(index, "weight_map");
  if (!weight_map || !weight_map->is_object() || weight_map->empty()) {
    return fail(ErrorCode::kMalformed, index_path.string(),
                ": \"weight_map\" is missing or lists no tensors");
  }
  std::map<std::string, Tensors> shards;
  for (const auto& [name, value] : weight_map->get_ref<const Json::object_t&>()) {
    LINNET_ASSIGN(const std::string shard,
                  within(concat(index_path.string(), ": tensor ", name), json_as<std::string>(value)));
    const Path path = index_path.parent_path() / shard;
    if (!shards.contains(shard)) {
      if (!stays_in_folder(shard)) {
        return fail(ErrorCode::kMalformed, index_path.string(), ": the shard \"", shard,
                    "\" is not a file in the model's folder");
      }
      if (!has_entry(path)) {
        return fail(ErrorCode::kNotFound, "the shard ", path.string(),
                    " is listed in the index but missing; download it");
      }
      LINNET_ASSIGN(shards[shard], add_file(path));
    }
    auto tensor = shards[shard].extract(name);
    if (tensor.empty()) {
      return fail(ErrorCode::kMalformed, path.string(), " lacks the tensor ", name,
                  " that the index puts there");
    }
    tensors_.insert(std::move(tensor));
  }
  return {};
}

const std::vector<uint64_t>* Checkpoint::shape(std::string_view name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second.shape;
}

std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> names;
  names.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_) names.push_back(name);
  return names;
}

bool Checkpoint::holds_bytes(std::string_view name) const {
  const auto found = tensors_.find(name);
  return found != tensors_.end() && found->second.dtype == "U8";
}

Status Checkpoint::read_bytes(std::string_view name, uint64_t first, std::span<uint8_t> into) const {
  const Tensor& tensor = tensors_.find(name)->second;
  return files_[tensor.file].read_at(tensor.offset + first, into);
}

Status Checkpoint::read(std::string_view name, uint64_t first_element, std::span<float> into) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) return fail(ErrorCode::kNotFound, "the weights lack the tensor ", name);
  const Tensor& tensor = found->second;
  const auto reader = tensor.dtype == "BF16"  ? &read_converted<uint16_t, from_bf16>
                      : tensor.dtype == "F16" ? &read_converted<uint16_t, from_f16>
                      : tensor.dtype == "F32" ? &read_converted<uint32_t, from_f32>
                                              : nullptr;
  if (!reader) {
    return fail(ErrorCode::kUnsupported, "tensor ", name, " has the type ", tensor.dtype,
                "; only BF16, F16 and F32 can be read, so use the model's unquantised weights");
  }
  if (!fits_within(first_element, into.size(), tensor.elements)) {
    return fail(ErrorCode::kInvalidArgument, "tensor ", name, " has ", tensor.elements, " elements, but ",
                into.size(), " were asked for from element ", first_element);
  }
  const File& file = files_[tensor.file];
  LINNET_ASSIGN(const size_t finite,
                reader(file, tensor.offset + first_element * bytes_per_element(tensor.dtype), into));
  if (finite == into.size()) return {};
  return fail(ErrorCode::kNumerical, file.name().string(), ": tensor ", name, " holds ",
              std::isnan(into[finite]) ? "NaN" : "infinity", " at element ", first_element + finite);
}

}  // namespace linnet
