#pragma once

#include <nlohmann/json_fwd.hpp>

namespace linnet {

using Json = nlohmann::ordered_json;

}  // namespace linnet
