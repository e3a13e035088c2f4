#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "kernels/cache_layout.h"

namespace linnet {

// A type for each of `layers`, from a name and then any exceptions: "k3v3", or "k3v3,0-3=k4v4,29=q8".
Result<std::vector<CacheType>> parse_cache_types(std::string_view text, size_t layers);

// The reverse. Equal lists have equal names.
std::string name_of_cache_types(std::span<const CacheType> types);

}  // namespace linnet
