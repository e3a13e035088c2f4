#pragma once

#include <map>

#include "base/json_fwd.h"
#include "grammar/schema/schema.h"

namespace linnet {

// The kinds that each member of an object could have. It is a generous guess, to which the grammar is then
// held.
class ParameterKinds {
 public:
  ParameterKinds(const Schemas& schemas, SchemaId object);
  // Goes without the constraints that cannot be enforced.
  static Result<ParameterKinds> of(const Json& schema);

  uint8_t operator[](const std::string& name) const;
  uint8_t of_others() const { return others_; }

 private:
  std::map<std::string, uint8_t> listed_;
  uint8_t others_ = Schema::kAnyKind;
};

}  // namespace linnet
