#include "cache/cache_types.h"

#include <algorithm>
#include <charconv>

namespace linnet {
namespace {

std::vector<CacheType> every_cache_type() {
  std::vector<CacheType> types = {kF32Cache, kF16Cache, {}, {CacheKind::kPolar, 4, 4}};
  for (uint8_t keys = 2; keys <= 4; ++keys) {
    types.insert(types.end(), {{CacheKind::kTurbo, keys, keys}, {CacheKind::kQjl, keys, keys}});
    for (uint8_t values = 2; values <= 4; ++values) types.push_back({CacheKind::kCodes, keys, values});
  }
  return types;
}

std::string cache_type_name(CacheType type) {
  const int keys = type.key_bits, values = type.value_bits;
  switch (type.kind) {
    case CacheKind::kF32:
    case CacheKind::kF16: return concat('f', keys);
    case CacheKind::kQ8: return "q8";
    case CacheKind::kCodes: return concat('k', keys, 'v', values);
    case CacheKind::kTurbo: return concat("turbo", keys);
    case CacheKind::kQjl: return concat("qjl", keys);
    case CacheKind::kPolar: return "polar";
  }
  return {};
}

Result<CacheType> cache_type_named(std::string_view name) {
  for (const CacheType type : every_cache_type()) {
    if (cache_type_name(type) == name) return type;
  }
  return fail(
      ErrorCode::kInvalidArgument, "there is no cache type \"", name,
      "\"; choose auto, f32, f16, q8, k4v4, k4v3, k3v3, k3v2 or k2v2, or one of the published forms: turbo2 "
      "to turbo4, qjl2 to qjl4 and polar");
}

std::optional<size_t> layer_number(std::string_view text) {
  size_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Status apply_exception(std::string_view rule, std::vector<CacheType>& types) {
  const size_t equals = rule.find('=');
  const std::string_view range = rule.substr(0, equals);
  const size_t dash = range.find('-');
  const auto first = layer_number(range.substr(0, dash));
  const auto last = dash == range.npos ? first : layer_number(range.substr(dash + 1));
  if (equals == rule.npos || !first || !last || *first > *last) {
    return fail(ErrorCode::kInvalidArgument, "the cache rule \"", rule,
                "\" is not LAYER=TYPE or FIRST-LAST=TYPE");
  }
  if (*last >= types.size()) {
    return fail(ErrorCode::kInvalidArgument, "the cache rule \"", rule, "\" names layer ", *last,
                ", and the model's ", types.size(), " layers count from 0");
  }
  LINNET_ASSIGN(const CacheType type, cache_type_named(rule.substr(equals + 1)));
  std::fill_n(&types[*first], *last - *first + 1, type);
  return {};
}

}  // namespace

Result<std::vector<CacheType>> parse_cache_types(std::string_view text, size_t layers) {
  size_t comma = text.find(',');
  LINNET_ASSIGN(const CacheType usual, cache_type_named(text.substr(0, comma)));
  std::vector<CacheType> types(layers, usual);
  while (comma != text.npos) {
    text.remove_prefix(comma + 1);
    comma = text.find(',');
    LINNET_TRY(apply_exception(text.substr(0, comma), types));
  }
  return types;
}

std::string name_of_cache_types(std::span<const CacheType> types) {
  const CacheType usual = std::ranges::max(every_cache_type(), {},
                                           [&](CacheType type) { return std::ranges::count(types, type); });
  std::string name = cache_type_name(usual);
  for (size_t first = 0, last = 0; first < types.size(); first = ++last) {
    while (last + 1 < types.size() && types[last + 1] == types[first]) ++last;
    if (types[first] == usual) continue;
    name += concat(',', first, last > first ? concat('-', last) : "", '=', cache_type_name(types[first]));
  }
  return name;
}

}  // namespace linnet
