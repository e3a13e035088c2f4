#pragma once

#include "base/json_fwd.h"
#include "grammar/rules.h"
#include "grammar/schema/notation.h"

namespace linnet {

// Adds a rule for JSON that meets a schema. `ignored` is as for read_schema().
Result<RuleId> add_json_schema(Rules& rules, const Json& schema, std::vector<std::string>* ignored);
// The same for a tool's arguments, which are an object.
Result<RuleId> add_arguments(Rules& rules, const Json& schema, const Notation& notation,
                             std::vector<std::string>* ignored);

}  // namespace linnet
