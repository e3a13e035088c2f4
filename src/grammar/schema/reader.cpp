#include "grammar/schema/reader.h"

#include <cmath>

#include "base/json.h"
#include "base/utf8.h"
#include "grammar/regex.h"
#include "grammar/schema/formats.h"

namespace linnet {
namespace {

constexpr uint32_t kMaxDivisor = 1000;
constexpr size_t kMaxPlaceBytes = 240;

std::string pointer_step(std::string_view name) {
  std::string step = "/";
  for (const char letter : name.substr(0, valid_utf8_prefix(name.substr(0, kMaxPlaceBytes))))
    step += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
  return step;
}

// The names in a URI's fragment that is a JSON pointer.
std::vector<std::string> pointer_names(std::string_view fragment) {
  std::string pointer;
  for (size_t i = 0; i < fragment.size(); ++i) {
    const auto byte = fragment[i] == '%' ? from_hex(fragment.substr(i + 1, 2)) : std::nullopt;
    const bool is_escape = byte && byte->size() == 1;
    pointer += is_escape ? static_cast<char>(byte->front()) : fragment[i];
    i += is_escape ? 2 : 0;
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < pointer.size(); ++i) {
    if (pointer[i] == '/') {
      names.emplace_back();
    } else {
      names.back() += pointer[i] != '~' ? pointer[i] : pointer[++i] == '1' ? '/' : '~';
    }
  }
  return names;
}

std::optional<uint8_t> kinds_named(const Json& name) {
  const std::map<std::string_view, uint8_t> kinds = {
      {"null", Schema::kNull},     {"boolean", Schema::kTrue | Schema::kFalse},
      {"number", Schema::kNumber}, {"integer", Schema::kInteger},
      {"string", Schema::kString}, {"array", Schema::kArray},
      {"object", Schema::kObject}};
  const auto found = name.is_string() ? kinds.find(name.get_ref<const std::string&>()) : kinds.end();
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

class SchemaReader {
 public:
  SchemaReader(const Json& document, Schemas& schemas, std::vector<std::string>* ignored)
      : document_(document), schemas_(schemas), ignored_(ignored) {}

  Result<SchemaId> read() {
    const SchemaId root = id_of(document_, "#");
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto [json, id, is_value] = pending_.front();
      if (is_value) {
        read_value(*json, schemas_[id]);
      } else {
        LINNET_TRY(read_keywords(*json, schemas_[id]));
      }
    }
    LINNET_TRY(refuse_endless_references(root));
    return root;
  }

 private:
  struct Pending {
    const Json* json;
    SchemaId id;
    bool is_value;  // Of a const or an enum.
  };
  struct Keyword {
    const std::string& name;
    const Json &value, &parent;
    Schema& schema;

    std::string place() const { return schema.place + pointer_step(name); }
  };

  // A schema that applies to a value because it applies to that same value means nothing.
  Status refuse_endless_references(SchemaId first) const {
    const auto parts_of = [&](SchemaId id) {
      const Schema& schema = schemas_[id];
      std::vector<SchemaId> parts = schema.all_of;
      for (const auto& options : schema.any_of) parts.insert(parts.end(), options.begin(), options.end());
      parts.insert(parts.end(), schema.one_of.begin(), schema.one_of.end());
      if (schema.excluded) parts.push_back(*schema.excluded);
      return parts;
    };
    std::vector<size_t> users(schemas_.size());
    for (SchemaId id = first; id < users.size(); ++id) {
      for (const SchemaId part : parts_of(id)) ++users[part];
    }
    std::vector<SchemaId> unused;
    for (SchemaId id = first; id < users.size(); ++id) {
      if (users[id] == 0) unused.push_back(id);
    }
    for (size_t done = 0; done < unused.size(); ++done) {
      for (const SchemaId part : parts_of(unused[done])) {
        if (--users[part] == 0) unused.push_back(part);
      }
    }
    for (SchemaId id = std::max<SchemaId>(first, Schema::kNothing + 1); id < users.size(); ++id) {
      if (users[id] > 0)
        return fail(ErrorCode::kMalformed, schemas_[id].place,
                    " is reached by a \"$ref\" that loops for ever");
    }
    return {};
  }

  static Error expected(std::string_view what) { return fail(ErrorCode::kMalformed, "it must be ", what); }
  static Error unenforceable() { return fail(ErrorCode::kUnsupported, "it cannot be enforced"); }

  SchemaId id_of(const Json& json, std::string place, bool is_value = false) {
    if (json.is_boolean() && !is_value) return json.get<bool>() ? Schema::kAnything : Schema::kNothing;
    if (place.size() > kMaxPlaceBytes)
      place = place.substr(0, valid_utf8_prefix(place.substr(0, kMaxPlaceBytes - 3))) + "...";
    const auto [found, is_new] = ids_.try_emplace({&json, is_value});
    if (is_new) pending_.push_back({&json, found->second = schemas_.add({std::move(place)}), is_value});
    return found->second;
  }

  Result<std::vector<SchemaId>> ids_of(const Keyword& keyword) {
    if (!keyword.value.is_array()) return expected("a list of schemas");
    std::vector<SchemaId> ids;
    for (const Json& one : keyword.value) ids.push_back(id_of(one, concat(keyword.place(), '/', ids.size())));
    return ids;
  }

  // As the schema that only this value meets.
  void read_value(const Json& value, Schema& schema) {
    schema.kinds = value.is_null() ? Schema::kNull : value == true ? Schema::kTrue : Schema::kFalse;
    if (value.is_string()) {
      schema = one_of_strings(schema.place, {value.get<std::string>()});
    } else if (value.is_number()) {
      const Decimal number = Decimal::parse(value.dump());
      schema.kinds = number.fraction.empty() ? Schema::kInteger : Schema::kFraction;
      schema.bounds = {{number, false}, {number, true}};
    } else if (value.is_array()) {
      schema.kinds = Schema::kArray;
      schema.item_count = {value.size(), value.size()};
      for (const Json& item : value) schema.first_items.push_back(id_of(item, schema.place, true));
    } else if (value.is_object()) {
      schema.kinds = Schema::kObject;
      schema.property_count.most = value.size();
      for (const auto& [name, member] : value.items()) {
        schema.properties.push_back({name, id_of(member, schema.place, true)});
        schema.required.push_back(name);
      }
    }
  }

  static Schema one_of_strings(const std::string& place, const std::vector<std::string>& strings) {
    return {
        .place = place, .kinds = Schema::kString, .texts = {{std::make_shared<Dfa>(dfa_of_texts(strings))}}};
  }

  Status read_keywords(const Json& json, Schema& schema) {
    if (!json.is_object())
      return fail(ErrorCode::kMalformed, schema.place, " must be an object or a boolean");
    for (const auto& [name, value] : json.items()) {
      const Status status = read_keyword({name, value, json, schema});
      if (status.ok()) continue;
      const Error error = status.error().within(concat('"', name, "\" at ", schema.place));
      if (!ignored_ || error.code != ErrorCode::kUnsupported) return error;
      ignored_->push_back(error.message);
    }
    return {};
  }

  // Whatever none of these knows is an annotation.
  Status read_keyword(const Keyword& keyword) {
    for (const std::string_view hard : {"contains", "patternProperties", "unevaluatedItems",
                                        "unevaluatedProperties", "$dynamicRef", "$recursiveRef"}) {
      if (keyword.name == hard) return unenforceable();
    }
    if (keyword.name == "uniqueItems" && keyword.value != false) return unenforceable();
    if (keyword.name == "$id" && keyword.value.is_string() && &keyword.parent != &document_)
      return fail(ErrorCode::kUnsupported, "only the whole schema may have one");
    LINNET_TRY(read_kind(keyword));
    LINNET_TRY(read_count(keyword));
    LINNET_TRY(read_number(keyword));
    LINNET_TRY(read_string(keyword));
    LINNET_TRY(read_array(keyword));
    LINNET_TRY(read_object(keyword));
    return read_logic(keyword);
  }

  Status read_kind(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (name == "type") {
      schema.kinds =
          parent.contains("nullable") && parent["nullable"] == true ? Schema::kNull : 0;  // OpenAPI's
      for (const Json& one : value.is_array() ? value : Json::array({value})) {
        const std::optional<uint8_t> kinds = kinds_named(one);
        if (!kinds) return expected(concat("a JSON type or a list of them, not ", dump_json(one)));
        schema.kinds |= *kinds;
      }
    } else if (name == "const") {
      schema.all_of.push_back(id_of(value, keyword.place(), true));
    } else if (name == "enum") {
      if (!value.is_array()) return expected("a list");
      std::vector<SchemaId>& choices = schema.any_of.emplace_back();
      std::vector<std::string> strings;
      for (const Json& one : value) {
        if (one.is_string()) strings.push_back(one.get<std::string>());
        if (!one.is_string()) choices.push_back(id_of(one, keyword.place(), true));
      }
      if (!strings.empty()) choices.push_back(schemas_.add(one_of_strings(keyword.place(), strings)));
    }
    return {};
  }

  static Status read_count(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (!name.starts_with("min") && !name.starts_with("max")) return {};
    const std::string_view what = std::string_view(name).substr(3);
    Schema::Count* count = what == "Length"       ? &schema.length
                           : what == "Items"      ? &schema.item_count
                           : what == "Properties" ? &schema.property_count
                                                  : nullptr;
    if (!count) return {};
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number < 0 || number != std::floor(number)) return expected("a whole number, 0 or more");
    (name[1] == 'i' ? count->least : count->most) = static_cast<size_t>(std::min(number, 0x1p30));
    return {};
  }

  static Status read_number(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    const bool is_strict = name == "exclusiveMinimum" || name == "exclusiveMaximum";
    if (!is_strict && name != "minimum" && name != "maximum" && name != "multipleOf") return {};
    if (is_strict && value.is_boolean()) return {};  // Draft 4's, which goes with the bound.
    if (!value.is_number()) return expected("a number");
    const Decimal number = Decimal::parse(value.dump());
    if (name == "multipleOf") {
      if (value.get<double>() <= 0) return expected("more than 0");
      if (!number.fraction.empty() || value.get<double>() > kMaxDivisor)
        return fail(ErrorCode::kUnsupported, "only a whole number up to ", kMaxDivisor, " can be enforced");
      schema.divisors.push_back(value.get<uint32_t>());
      return {};
    }
    const bool is_upper = name.ends_with("aximum");
    const Json* flag = find_member(parent, is_upper ? "exclusiveMaximum" : "exclusiveMinimum");
    schema.bounds.push_back({number, is_upper, is_strict || (flag && *flag == true)});
    return {};
  }

  Status read_string(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (name != "pattern" && name != "format") return {};
    if (!value.is_string()) return expected("a string");
    const bool is_format = name == "format";
    const auto pattern = is_format ? format_pattern(value.get<std::string>()) : value.get<std::string>();
    // A library that has formats of its own spells them out in a pattern.
    const auto has_pattern = [](const Json& one) { return one.contains("pattern"); };
    const Json* parts = find_member(parent, "allOf");
    if (!pattern && !has_pattern(parent) && !(parts && std::ranges::any_of(*parts, has_pattern)))
      return fail(ErrorCode::kUnsupported, "the format ", dump_json(value), " is unknown");
    if (!pattern || pattern->empty()) return {};
    std::shared_ptr<const Dfa>& known = patterns_[{*pattern, is_format}];
    if (!known) {
      if (pattern_work_ > kMaxGrammarWork / 4) return too_many_states();
      Result<Dfa> dfa = compile_regex(*pattern, is_format ? RegexMatch::kWhole : RegexMatch::kAnywhere);
      LINNET_TRY(dfa);
      pattern_work_ += dfa->work;
      known = std::make_shared<Dfa>(*std::move(dfa));
    }
    schema.texts.push_back({known, !is_format});
    return {};
  }

  Status read_array(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (name != "prefixItems" && name != "items" && name != "additionalItems") return {};
    const bool has_old_tuple = parent.contains("items") && parent["items"].is_array();
    if (name == "prefixItems" || (name == "items" && has_old_tuple)) {
      LINNET_ASSIGN(schema.first_items, ids_of(keyword));
    } else if (name == (has_old_tuple ? "additionalItems" : "items")) {
      schema.later_items = id_of(value, keyword.place());
    }
    return {};
  }

  static Result<std::vector<std::string>> names_in(const Json& list) {
    if (!list.is_array() ||
        !std::all_of(list.begin(), list.end(), [](const Json& one) { return one.is_string(); }))
      return expected("a list of names");
    return list.get<std::vector<std::string>>();
  }

  Status read_object(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (name == "required") {
      LINNET_ASSIGN(schema.required, names_in(value));
    } else if (name == "additionalProperties" && !parent.contains("patternProperties")) {
      schema.other_properties = id_of(value, keyword.place());
    } else if (name == "propertyNames") {
      schema.property_names = id_of(value, keyword.place());
    } else if (name == "properties") {
      if (!value.is_object()) return expected("an object");
      schema.lists_its_properties = !parent.contains("additionalProperties");
      for (const auto& [key, one] : value.items())
        schema.properties.push_back({key, id_of(one, keyword.place() + pointer_step(key))});
    } else if (name == "dependentRequired" || name == "dependentSchemas" || name == "dependencies") {
      if (!value.is_object()) return expected("an object");
      for (const auto& [key, one] : value.items()) {
        Schema with = {keyword.place() + pointer_step(key)};
        if (one.is_array()) {
          LINNET_ASSIGN(with.required, names_in(one));
        } else {
          with.all_of = {id_of(one, with.place)};
        }
        const SchemaId without = schemas_.add({.place = with.place, .properties = {{key, Schema::kNothing}}});
        with.kinds = Schema::kObject;
        schema.any_of.push_back({without, schemas_.add(std::move(with))});
      }
    }
    return {};
  }

  Status read_logic(const Keyword& keyword) {
    const auto& [name, value, parent, schema] = keyword;
    if (name == "allOf" || name == "anyOf" || name == "oneOf") {
      LINNET_ASSIGN(const std::vector<SchemaId> ids, ids_of(keyword));
      if (ids.empty()) return expected("a list of one schema or more");
      if (name == "allOf") schema.all_of.insert(schema.all_of.end(), ids.begin(), ids.end());
      if (name == "anyOf") schema.any_of.push_back(ids);
      if (name == "oneOf") schema.one_of = ids;
    } else if (name == "not") {
      schema.excluded = id_of(value, keyword.place());
    } else if (name == "if") {
      const auto branch = [&](const char* word) {
        return parent.contains(word) ? id_of(parent[word], schema.place + pointer_step(word))
                                     : Schema::kAnything;
      };
      const SchemaId condition = id_of(value, keyword.place());
      schema.any_of.push_back(
          {schemas_.add({.place = keyword.place(), .all_of = {condition, branch("then")}}),
           schemas_.add({.place = keyword.place(), .all_of = {branch("else")}, .excluded = condition})});
    } else if (name == "$ref") {
      if (!value.is_string()) return expected("a string");
      LINNET_ASSIGN(const SchemaId target, resolve(value.get<std::string>()));
      schema.all_of.push_back(target);
    }
    return {};
  }

  Result<SchemaId> resolve(const std::string& reference) {
    if (reference != "#" && !reference.starts_with("#/"))
      return fail(ErrorCode::kUnsupported, dump_json(reference),
                  " is no pointer into this schema, such as \"#/$defs/a\"");
    const Json* at = &document_;
    for (const std::string& name : pointer_names(std::string_view(reference).substr(1))) {
      if (const Json* id = find_member(*at, "$id"); id && id->is_string() && at != &document_)
        return fail(ErrorCode::kUnsupported, "it leads into a schema with its own \"$id\"");
      const bool is_index = at->is_array() && !name.empty() && name.size() < 10 &&
                            name.find_first_not_of("0123456789") == std::string::npos;
      at = is_index && std::stoul(name) < at->size() ? &(*at)[std::stoul(name)] : find_member(*at, name);
      if (!at) return fail(ErrorCode::kMalformed, dump_json(reference), " leads nowhere");
    }
    return id_of(*at, reference);
  }

  const Json& document_;
  Schemas& schemas_;
  std::vector<std::string>* ignored_;
  std::map<std::pair<const Json*, bool>, SchemaId> ids_;
  std::deque<Pending> pending_;
  std::map<std::pair<std::string, bool>, std::shared_ptr<const Dfa>> patterns_;
  size_t pattern_work_ = 0;
};

}  // namespace

Result<SchemaId> read_schema(const Json& document, Schemas& schemas, std::vector<std::string>* ignored) {
  return SchemaReader(document, schemas, ignored).read();
}

}  // namespace linnet
