#pragma once

#include "base/json_fwd.h"
#include "grammar/rules.h"

namespace linnet {

// Adds a rule for JSON that meets a schema. `ignored` is as for read_schema().
Result<RuleId> add_json_schema(Rules& rules, const Json& schema, std::vector<std::string>* ignored);

}  // namespace linnet
