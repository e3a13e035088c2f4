#pragma once

#include "base/json_fwd.h"
#include "grammar/schema/schema.h"

namespace linnet {

// Adds a JSON Schema, of draft 4 to 2020-12, and all that it refers to. A constraint that cannot be enforced
// is kUnsupported, by its name and place. If `ignored` is not null, it is listed there and left out instead.
Result<SchemaId> read_schema(const Json& document, Schemas& schemas, std::vector<std::string>* ignored);

}  // namespace linnet
