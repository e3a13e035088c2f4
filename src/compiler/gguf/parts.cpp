#include "compiler/gguf/parts.h"

#include <algorithm>
#include <charconv>

#include "compiler/import/source_file.h"

namespace linnet {
namespace {

constexpr std::string_view kPartEnding = "-00000-of-00000.gguf";
constexpr size_t kPartDigits = 5, kPartNumberAt = 1, kPartCountAt = 10;

bool ends_as_part(std::string_view name) {
  const auto fits = [](char letter, char model) {
    return model == '0' ? letter >= '0' && letter <= '9' : letter == model;
  };
  return name.size() >= kPartEnding.size() &&
         std::ranges::equal(name.substr(name.size() - kPartEnding.size()), kPartEnding, fits);
}

std::optional<double> split_number(const GgufHeader& header, std::string_view key) {
  const auto found = header.metadata.find(key);
  const std::vector<double> numbers =
      found == header.metadata.end() ? std::vector<double>() : found->second.numbers();
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

Result<GgufHeader> map_gguf(const Path& path, Mapping& mapping) {
  LINNET_ASSIGN(const File file, File::open(path));
  LINNET_ASSIGN(const File::Identity identity, file.identity());
  if (identity.size > 0) {
    LINNET_ASSIGN(mapping, Mapping::of_file(file, 0, identity.size));
  }
  LINNET_TRY(refuse_placeholder(path, text_of(mapping.bytes()).substr(0, 512)));
  Result<GgufHeader> header = GgufHeader::read(mapping.bytes());
  if (header.ok() || header.error().code != ErrorCode::kTruncated)
    return within(path.string(), std::move(header));
  const std::string& reason = header.error().message;
  return cut_short(path, reason.ends_with("cut short") ? "it ends inside its header" : reason);
}

}  // namespace

std::vector<Path> gguf_part_paths(const Path& path) {
  std::string name = path.string();
  if (!ends_as_part(name)) return {path};
  const size_t ending = name.size() - kPartEnding.size();
  size_t count = 0;
  std::from_chars(&name[ending + kPartCountAt], &name[ending + kPartCountAt + kPartDigits], count);
  std::vector<Path> paths;
  for (size_t part = 1; part <= count; ++part) {
    const std::string padded = concat("0000", part);
    paths.emplace_back(
        name.replace(ending + kPartNumberAt, kPartDigits, padded, padded.size() - kPartDigits));
  }
  return paths;
}

Result<GgufParts> GgufParts::open(const Path& path) {
  GgufParts parts;
  LINNET_ASSIGN(parts.header, map_gguf(path, parts.mappings.emplace_back()));
  const double count = split_number(parts.header, "split.count").value_or(1);
  if (count <= 1) return parts;
  const std::vector<Path> paths = gguf_part_paths(path);
  if (static_cast<double>(paths.size()) != count) {
    return fail(ErrorCode::kMalformed, path.string(), " is one of ", count,
                " parts, whose names must end as in -00001-of-00002.gguf");
  }
  parts = {};
  for (size_t index = 0; index < paths.size(); ++index) {
    const std::string name = paths[index].string();
    Result<GgufHeader> part = map_gguf(paths[index], parts.mappings.emplace_back());
    if (!part.ok() && part.error().code == ErrorCode::kNotFound)
      return fail(ErrorCode::kNotFound, "part ", index + 1, " of ", paths.size(), " is missing: ", name);
    LINNET_TRY(part);
    if (split_number(*part, "split.no") != static_cast<double>(index) ||
        split_number(*part, "split.count") != count)
      return fail(ErrorCode::kMalformed, name, " is not the part that its name says");
    if (index == 0) parts.header.metadata = std::move(part->metadata);
    parts.header.tensors.merge(part->tensors);
    if (!part->tensors.empty())
      return fail(ErrorCode::kMalformed, name, " repeats the tensor ", part->tensors.begin()->first);
  }
  return parts;
}

void GgufParts::unload() const {
  for (const Mapping& mapping : mappings) Mapping::unload(mapping.bytes());
}

}  // namespace linnet
