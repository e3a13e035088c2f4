#include "grammar/schema/compiler.h"

#include <algorithm>
#include <set>

#include "grammar/schema/json_rules.h"
#include "grammar/schema/logic.h"
#include "grammar/schema/parameter_kinds.h"
#include "grammar/schema/reader.h"

namespace linnet {
namespace {

// Each character of a limit multiplies a format's states, and pydantic gives every URL a limit of 2,083.
constexpr size_t kLongFormattedString = 255;

// Makes one rule for each set of schemas that some value must meet at once, so recursion ends.
class SchemaCompiler {
 public:
  SchemaCompiler(Rules& rules, Schemas& schemas, const Notation& notation, std::vector<std::string>* ignored)
      : rules_(rules),
        schemas_(schemas),
        notation_(notation),
        ignored_(ignored),
        logic_(schemas),
        json_(rules, notation) {}

  Result<RuleId> compile(SchemaId root, bool is_arguments) {
    if (notation_.kind == Notation::kTags) tagged_kinds_.emplace(schemas_, root);
    const RuleId whole = rule_for({root}, {.is_arguments = is_arguments});
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto& [rule, ids, role] = pending_.front();
      Status status = define(rule, ids, role);
      if (status.ok()) status = logic_.is_exhausted() ? too_many_states() : rules_.status();
      LINNET_TRY(within(rules_[rule].name, status));
    }
    return whole;
  }

 private:
  // Where a value stands, as far as that changes how it is written.
  struct Role {
    bool is_arguments;
    uint8_t kinds_between_tags;  // 0 if it is not between tags.
    auto operator<=>(const Role&) const = default;
  };
  struct Pending {
    RuleId rule;
    Conjunction ids;
    Role role;
  };

  RuleId rule_for(const Conjunction& asked, Role role = {}) {
    Conjunction ids = logic_.expand(asked);
    const auto [found, is_new] = rules_by_ids_.try_emplace({{ids.begin(), ids.end()}, role});
    if (is_new) {
      found->second = rules_.declare(concat("the schema at ", ids.empty() ? "#" : schemas_[ids[0]].place));
      pending_.push_back({found->second, std::move(ids), role});
    }
    return found->second;
  }

  Schema::Count count_of(const Conjunction& ids, Schema::Count Schema::* field) const {
    Schema::Count count;
    for (const SchemaId id : ids) count.narrow(schemas_[id].*field);
    return count;
  }

  Status define(RuleId rule, const Conjunction& ids, Role role) {
    Expression value;
    value.any_of({});
    if (const auto options = logic_.open_choice(ids)) {
      Conjunction chosen = ids;
      chosen.emplace_back();
      for (const SchemaId option : *options) {
        if (logic_.is_exhausted()) break;
        chosen.back() = option;
        value.otherwise().call(rule_for(chosen, role));
      }
    } else {
      uint8_t kinds = schemas_.common_kinds(ids);
      if (role.is_arguments) kinds &= Schema::kObject;
      if (role.kinds_between_tags) kinds &= role.kinds_between_tags;  // Any other would be read as a string.
      const auto word = [&](Schema::Kind kind, std::string_view in_json, std::string_view in_python) {
        if (kinds & kind) value.otherwise().text(in_json);
        if (kinds & kind && notation_.kind != Notation::kJson) value.otherwise().text(in_python);
      };
      word(Schema::kNull, "null", "None");
      word(Schema::kTrue, "true", "True");
      word(Schema::kFalse, "false", "False");
      if (kinds & Schema::kNumber) value.otherwise().call(number(ids, kinds));
      if (kinds & Schema::kString) value.otherwise().call(string(ids, role));
      if (kinds & Schema::kArray) value.otherwise().call(array(ids));
      if (kinds & Schema::kObject) {
        LINNET_ASSIGN(const RuleId members, object(ids, role.is_arguments));
        value.otherwise().call(members);
      }
    }
    rules_.define(rule, value.finish());
    return {};
  }

  RuleId number(const Conjunction& ids, uint8_t kinds) {
    NumberRange range = {(kinds & Schema::kInteger) != 0, (kinds & Schema::kFraction) != 0};
    for (const SchemaId id : ids) {
      std::ranges::copy(schemas_[id].bounds, std::back_inserter(range.bounds));
      std::ranges::copy(schemas_[id].divisors, std::back_inserter(range.divisors));
    }
    if (!range.bounds.empty() || !range.divisors.empty()) return rules_.add(number_dfa(range));
    const auto [found, is_new] = free_numbers_.try_emplace(kinds & Schema::kNumber);
    if (is_new) found->second = rules_.add(number_dfa(range));
    return found->second;
  }

  // Nothing if only their length is constrained.
  std::optional<Result<Dfa>> texts_of(const Conjunction& ids) const {
    std::optional<Result<Dfa>> texts;
    Schema::Count length = count_of(ids, &Schema::length);
    for (const SchemaId id : ids) {
      for (const auto& [dfa, is_complete] : schemas_[id].texts) {
        if (!texts || texts->ok()) texts = texts ? intersection(**texts, *dfa) : *dfa;
        if (!is_complete && length.most != kUnbounded)
          length.narrow({0, std::max(length.least, kLongFormattedString)});
      }
    }
    if (texts && texts->ok() && !length.is_free()) texts = with_length(**texts, length.least, length.most);
    return texts;
  }

  RuleId string(const Conjunction& ids, Role role) {
    const Schema::Count length = count_of(ids, &Schema::length);
    if (role.kinds_between_tags) return json_.unquoted_string(length, texts_of(ids), role.kinds_between_tags);
    std::set<const Dfa*> texts;
    for (const SchemaId id : ids) {
      for (const Schema::Texts& one : schemas_[id].texts) texts.insert(one.dfa.get());
    }
    const auto [found, is_new] = strings_.try_emplace({texts, length});
    if (is_new) found->second = json_.string(length, texts_of(ids));
    return found->second;
  }

  RuleId array(const Conjunction& ids) {
    size_t told_apart = 0;
    for (const SchemaId id : ids) told_apart = std::max(told_apart, schemas_[id].first_items.size());
    std::vector<RuleId> items;
    for (size_t index = 0; index <= told_apart; ++index) {
      if (logic_.is_exhausted()) return rules_.declare();
      Conjunction item;
      for (const SchemaId id : ids) {
        const Schema& schema = schemas_[id];
        item.push_back(index < schema.first_items.size() ? schema.first_items[index] : schema.later_items);
      }
      items.push_back(rule_for(item));
    }
    return json_.array(std::span(items).first(told_apart), items.back(), count_of(ids, &Schema::item_count));
  }

  Result<RuleId> object(const Conjunction& ids, bool is_arguments) {
    const ParameterKinds* tagged = is_arguments && tagged_kinds_ ? &*tagged_kinds_ : nullptr;
    std::vector<std::string> names;
    std::map<std::string_view, std::map<SchemaId, SchemaId>> values;  // By name, and by who lists it.
    std::set<std::string_view> required;
    Conjunction other_values, name_schemas;
    bool is_listed = false;
    for (const SchemaId id : ids) {
      for (const auto& [name, value] : schemas_[id].properties) {
        if (values[name].empty()) names.push_back(name);
        values[name][id] = value;
      }
      other_values.push_back(schemas_[id].other_properties);
      name_schemas.push_back(schemas_[id].property_names);
      is_listed |= schemas_[id].lists_its_properties;
    }
    for (const SchemaId id : ids) {
      for (const std::string& name : schemas_[id].required) {
        if (values.try_emplace(name).second) names.push_back(name);
        required.insert(name);
      }
    }
    LINNET_ASSIGN(const std::optional<Dfa> good_names, names_meeting(name_schemas));
    std::vector<JsonRules::Member> members;
    for (size_t i = 0; i < names.size() && !logic_.is_exhausted(); ++i) {
      Conjunction value;
      for (const SchemaId id : ids) {
        const auto listed = values[names[i]].find(id);
        value.push_back(listed == values[names[i]].end() ? schemas_[id].other_properties : listed->second);
      }
      if (good_names && !accepts(*good_names, names[i])) value = {Schema::kNothing};
      const Role role = {.kinds_between_tags = tagged ? (*tagged)[names[i]] : uint8_t{0}};
      members.push_back({names[i], rule_for(value, role), required.contains(names[i])});
    }

    Schema::Count count = count_of(ids, &Schema::property_count);
    const bool wants_others =
        !is_listed || !logic_.expand(other_values).empty() || count.least > names.size();
    if (!wants_others || schemas_.common_kinds(other_values) == 0)
      return json_.object(members, {}, count, is_arguments);
    if (count.least > names.size() + 1) {
      LINNET_TRY(go_without("minProperties", "on more than one unnamed property"));
      count.least = 0;
    }
    std::optional<Result<Dfa>> free_names;
    if (!names.empty() || good_names) free_names = complement(dfa_of_texts(names));
    if (good_names) free_names = intersection(**free_names, *good_names);
    const Role role = {.kinds_between_tags = tagged ? tagged->of_others() : uint8_t{0}};
    const RuleId name = json_.names(std::move(free_names), is_arguments);
    return json_.object(members, {{name, rule_for(other_values, role)}}, count, is_arguments);
  }

  // Nothing if any will do.
  Result<std::optional<Dfa>> names_meeting(const Conjunction& asked) {
    const Conjunction ids = logic_.expand(asked);
    const auto choice = logic_.open_choice(ids);
    if (choice && !choice->empty()) {
      LINNET_TRY(go_without("propertyNames", "with a choice of schemas"));
      return std::nullopt;
    }
    if (choice || !(schemas_.common_kinds(ids) & Schema::kString)) return dfa_of_texts({});
    std::optional<Result<Dfa>> texts = texts_of(ids);
    if (const Schema::Count length = count_of(ids, &Schema::length); !texts && !length.is_free())
      texts = with_length(complement(dfa_of_texts({})), length.least, length.most);
    if (!texts) return std::nullopt;
    LINNET_TRY(*texts);
    return **std::move(texts);
  }

  // Of the rule that is being defined.
  Status go_without(std::string_view keyword, std::string_view why) {
    const Error error = fail(ErrorCode::kUnsupported, '"', keyword, "\" cannot be enforced ", why);
    if (!ignored_) return error;
    ignored_->push_back(error.within(rules_[pending_.front().rule].name).message);
    return {};
  }

  Rules& rules_;
  Schemas& schemas_;
  const Notation& notation_;
  std::vector<std::string>* ignored_;
  SchemaLogic logic_;
  JsonRules json_;
  std::optional<ParameterKinds> tagged_kinds_;
  std::map<std::pair<std::set<SchemaId>, Role>, RuleId> rules_by_ids_;
  std::map<uint8_t, RuleId> free_numbers_;
  std::deque<Pending> pending_;
  std::map<std::pair<std::set<const Dfa*>, Schema::Count>, RuleId> strings_;
};

}  // namespace

Result<RuleId> add_json_schema(Rules& rules, const Json& schema, std::vector<std::string>* ignored) {
  Schemas schemas;
  LINNET_ASSIGN(const SchemaId root, read_schema(schema, schemas, ignored));
  return SchemaCompiler(rules, schemas, Notation(), ignored).compile(root, false);
}

Result<RuleId> add_arguments(Rules& rules, const Json& schema, const Notation& notation,
                             std::vector<std::string>* ignored) {
  Schemas schemas;
  LINNET_ASSIGN(const SchemaId root, read_schema(schema, schemas, ignored));
  if (!(schemas[root].kinds & Schema::kObject))
    return fail(ErrorCode::kInvalidArgument, "its parameters must have the type \"object\"");
  return SchemaCompiler(rules, schemas, notation, ignored).compile(root, true);
}

}  // namespace linnet
