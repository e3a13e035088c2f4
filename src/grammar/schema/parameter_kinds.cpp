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
  std::vector<SchemaId> sure = {object}, optional;
  std::map<std::string, uint8_t> in_options;
  while (!sure.empty() || !optional.empty()) {
    const bool is_sure = !sure.empty();
    std::vector<SchemaId>& pending = is_sure ? sure : optional;
    const Schema& schema = schemas[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    if (!is_new) continue;
    for (const auto& [name, value] : schema.properties) {
      if (is_sure) listed_.try_emplace(name, Schema::kAnyKind).first->second &= kinds[value];
      if (!is_sure) in_options[name] |= kinds[value];
    }
    if (is_sure) others_ &= kinds[schema.other_properties];
    pending.insert(pending.end(), schema.all_of.begin(), schema.all_of.end());
    optional.insert(optional.end(), schema.one_of.begin(), schema.one_of.end());
    for (const auto& options : schema.any_of) optional.insert(optional.end(), options.begin(), options.end());
  }
  std::erase_if(in_options, [](const auto& one) { return one.second == 0; });
  listed_.merge(in_options);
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
