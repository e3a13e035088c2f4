#include "grammar/schema/parameter_kinds.h"

#include <set>

#include "grammar/schema/reader.h"

namespace linnet {
namespace {

// Enough for an optional reference to an enum. Deeper choices count as any kind.
constexpr int kKindRounds = 6;

std::vector<uint8_t> possible_kinds(const Schemas& schemas) {
  std::vector<uint8_t> kinds(schemas.size(), Schema::kAnyKind);
  const auto of_any = [&](const std::vector<SchemaId>& options) {
    uint8_t any = 0;
    for (const SchemaId option : options) any |= kinds[option];
    return any;
  };
  for (int round = 0; round < kKindRounds; ++round) {
    for (SchemaId id = schemas.size(); id-- > 0;) {
      const Schema& schema = schemas[id];
      kinds[id] &= schema.kinds;
      for (const SchemaId part : schema.all_of) kinds[id] &= kinds[part];
      for (const auto& options : schema.any_of) kinds[id] &= of_any(options);
      if (!schema.one_of.empty()) kinds[id] &= of_any(schema.one_of);
    }
  }
  return kinds;
}

}  // namespace

ParameterKinds::ParameterKinds(const Schemas& schemas, SchemaId object) {
  const std::vector<uint8_t> kinds = possible_kinds(schemas);
  std::set<SchemaId> seen;
  for (std::vector<SchemaId> pending = {object}; !pending.empty();) {
    const SchemaId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    for (const auto& [name, value] : schemas[id].properties)
      listed_.try_emplace(name, Schema::kAnyKind).first->second &= kinds[value];
    others_ &= kinds[schemas[id].other_properties];
    pending.insert(pending.end(), schemas[id].all_of.begin(), schemas[id].all_of.end());
  }
}

Result<ParameterKinds> ParameterKinds::of(const Json& schema) {
  Schemas schemas;
  std::vector<std::string> ignored;
  LINNET_ASSIGN(const SchemaId root, read_schema(schema, schemas, &ignored));
  return ParameterKinds(schemas, root);
}

uint8_t ParameterKinds::operator[](const std::string& name) const {
  const auto found = listed_.find(name);
  return found == listed_.end() ? others_ : found->second;
}

}  // namespace linnet
