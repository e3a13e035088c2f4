#include "grammar/schema/logic.h"

#include <algorithm>
#include <set>

namespace linnet {
namespace {

// Of one schema in a conjunction, which is kept in several places.
constexpr size_t kWorkOfSchema = 20;
constexpr size_t kMaxFailingItem = 16;

// A depth-first walk that keeps the order. next(id) gives what an id brings with it.
Conjunction closure_of(const Conjunction& ids, const auto& next) {
  Conjunction all, pending(ids.rbegin(), ids.rend());
  std::set<SchemaId> seen = {Schema::kAnything};
  while (!pending.empty()) {
    const SchemaId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    all.push_back(id);
    const Conjunction more = next(id);
    pending.insert(pending.end(), more.rbegin(), more.rend());
  }
  return all;
}

void add_wrong_counts(std::vector<Schema>& ways, const Schema& schema, Schema::Kind kind,
                      Schema::Count Schema::* count) {
  const auto [least, most] = schema.*count;
  if (least > 0) ways.emplace_back(Schema{.kinds = kind}).*count = {0, least - 1};
  if (most != kUnbounded) ways.emplace_back(Schema{.kinds = kind}).*count = {most + 1, kUnbounded};
}

}  // namespace

SchemaId SchemaLogic::opposite(SchemaId id) {
  if (id <= Schema::kNothing) return Schema::kNothing - id;
  const auto [found, is_new] = opposites_.try_emplace(id);
  if (is_new) {
    found->second = schemas_.add({schemas_[id].place});
    unfilled_[found->second] = id;
    opposites_[found->second] = id;
  }
  return found->second;
}

// One option for each way to fail. Those that need some item or unnamed property to fail, a format or a
// divisor, are left out.
void SchemaLogic::fill_opposite(SchemaId id) {
  const auto unfilled = unfilled_.extract(id);
  if (!unfilled) return;
  const Schema& of = schemas_[unfilled.mapped()];
  std::vector<Schema> ways;
  if (of.kinds != Schema::kAnyKind) ways.push_back({.kinds = static_cast<uint8_t>(~of.kinds)});
  for (const auto& [value, is_upper, is_strict] : of.bounds)
    ways.push_back({.kinds = Schema::kNumber, .bounds = {{value, !is_upper, !is_strict}}});
  for (const auto& [dfa, is_complete] : of.texts) {
    if (is_complete)
      ways.push_back({.kinds = Schema::kString, .texts = {{std::make_shared<Dfa>(complement(*dfa))}}});
  }
  add_wrong_counts(ways, of, Schema::kString, &Schema::length);
  add_wrong_counts(ways, of, Schema::kArray, &Schema::item_count);
  add_wrong_counts(ways, of, Schema::kObject, &Schema::property_count);
  for (size_t index = 0;
       index < std::min(of.first_items.size() + (of.later_items != Schema::kAnything), kMaxFailingItem);
       ++index) {
    std::vector<SchemaId> items(index, Schema::kAnything);
    items.push_back(opposite(index < of.first_items.size() ? of.first_items[index] : of.later_items));
    ways.push_back({.kinds = Schema::kArray, .item_count = {index + 1}, .first_items = std::move(items)});
  }
  for (const std::string& name : of.required)
    ways.push_back({.kinds = Schema::kObject, .properties = {{name, Schema::kNothing}}});
  for (const auto& [name, value] : of.properties)
    ways.push_back({.kinds = Schema::kObject, .properties = {{name, opposite(value)}}, .required = {name}});
  const auto none_of = [&](std::vector<SchemaId> ids) {
    for (SchemaId& one : ids) one = opposite(one);
    ways.push_back({.all_of = std::move(ids)});
  };
  for (const SchemaId part : of.all_of) none_of({part});
  for (const std::vector<SchemaId>& options : of.any_of) none_of(options);
  if (!of.one_of.empty()) none_of(of.one_of);
  if (of.excluded) ways.push_back({.all_of = {*of.excluded}});

  std::vector<SchemaId>& options = schemas_[id].any_of.emplace_back();
  for (Schema& way : ways) {
    way.place = of.place;
    options.push_back(schemas_.add(std::move(way)));
  }
}

// A choice of one, as an enum of strings is, counts as required.
Conjunction SchemaLogic::with_all_of(SchemaId id) {
  return closure_of({id}, [&](SchemaId one) {
    work_ += 4 + schemas_[one].all_of.size() + schemas_[one].any_of.size();
    if (is_exhausted()) return Conjunction();
    Conjunction more = schemas_[one].all_of;
    for (const std::vector<SchemaId>& options : schemas_[one].any_of) {
      if (options.size() <= 1) more.push_back(options.empty() ? Schema::kNothing : options[0]);
    }
    return more;
  });
}

bool SchemaLogic::values_clash(const Conjunction& ids) {
  work_ += 1 + ids.size();
  if (is_exhausted()) return true;
  uint8_t kinds = Schema::kAnyKind;
  const Bound *low = nullptr, *high = nullptr;
  std::vector<const Dfa*> texts;
  for (const SchemaId id : ids) {
    kinds &= schemas_[id].kinds;
    for (const Bound& bound : schemas_[id].bounds) {
      const Bound*& tightest = bound.is_upper ? high : low;
      if (!tightest || !bound.admits(tightest->value)) tightest = &bound;
    }
    for (const Schema::Texts& one : schemas_[id].texts) {
      if (one.is_complete) texts.push_back(one.dfa.get());
    }
  }
  if (kinds == Schema::kString && texts.size() > 1) {
    const Result<Dfa> both = intersection(*texts.front(), *texts.back());
    work_ += both.ok() ? both->work - texts.front()->work : kMaxGrammarWork;
    return both.ok() && accepts_nothing(*both);
  }
  if (low && high && !(low->admits(high->value) && high->admits(low->value))) kinds &= ~Schema::kNumber;
  return kinds == 0;
}

bool SchemaLogic::clash(const Conjunction& ids, const std::string* also_required) {
  if (values_clash(ids)) return true;
  if (schemas_.common_kinds(ids) != Schema::kObject) return false;
  std::map<std::string_view, Conjunction> required;
  if (also_required) required[*also_required];
  for (const SchemaId id : ids) {
    for (const std::string& name : schemas_[id].required) required[name];
  }
  for (const SchemaId id : ids) {
    const Schema& schema = schemas_[id];
    if (schema.properties.empty() && schema.other_properties == Schema::kAnything) continue;
    work_ += 2 * (schema.properties.size() + required.size());
    if (is_exhausted()) return true;
    std::map<std::string_view, SchemaId> listed;
    for (const auto& [name, value] : schema.properties) listed[name] = value;
    for (auto& [name, values] : required) {
      const Conjunction more = with_all_of(listed.contains(name) ? listed[name] : schema.other_properties);
      values.insert(values.end(), more.begin(), more.end());
    }
  }
  return std::ranges::any_of(required, [&](const auto& property) { return values_clash(property.second); });
}

std::optional<std::string> SchemaLogic::tag_between(const Conjunction& own, const Conjunction& both) {
  for (const SchemaId id : own) {
    for (const auto& [name, value] : schemas_[id].properties) {
      const auto is_fixed = [&](SchemaId part) {
        const Schema& one = schemas_[part];
        return !one.texts.empty() || one.bounds.size() == 2 || one.kinds == Schema::kTrue ||
               one.kinds == Schema::kFalse;
      };
      if (std::ranges::any_of(with_all_of(value), is_fixed) && clash(both, &name)) return name;
    }
  }
  return std::nullopt;
}

const std::vector<SchemaId>& SchemaLogic::exclusive_options(SchemaId id) {
  const auto [found, is_new] = exclusive_.try_emplace(id);
  if (!is_new) return found->second;
  const std::vector<SchemaId>& options = schemas_[id].one_of;
  for (size_t chosen = 0; chosen < options.size() && !is_exhausted(); ++chosen) {
    Schema alone = {.place = schemas_[id].place, .all_of = {options[chosen]}};
    Conjunction own = with_all_of(options[chosen]);
    own.push_back(id);
    for (size_t other = 0; other < options.size() && !is_exhausted(); ++other) {
      if (other == chosen) continue;
      Conjunction both = with_all_of(options[other]);
      both.insert(both.end(), own.begin(), own.end());
      if (clash(both)) continue;
      if (const auto tag = tag_between(own, both)) {
        alone.required.push_back(*tag);
      } else {
        alone.all_of.push_back(opposite(options[other]));
      }
    }
    found->second.push_back(schemas_.add(std::move(alone)));
  }
  return found->second;
}

Conjunction SchemaLogic::expand(const Conjunction& ids) {
  work_ += ids.size();
  return closure_of(ids, [&](SchemaId id) {
    const Schema& schema = schemas_[id];
    work_ += kWorkOfSchema + schema.all_of.size() + schema.any_of.size() + schema.required.size();
    if (is_exhausted()) return Conjunction();
    fill_opposite(id);
    Conjunction more = schemas_[id].all_of;
    for (const std::vector<SchemaId>& options : schemas_[id].any_of) {
      if (options.size() == 1) more.push_back(options[0]);
    }
    if (schemas_[id].excluded) more.push_back(opposite(*schemas_[id].excluded));
    return more;
  });
}

std::optional<std::vector<SchemaId>> SchemaLogic::open_choice(const Conjunction& ids) {
  if (clash(ids)) return std::vector<SchemaId>();
  const std::set<SchemaId> held(ids.begin(), ids.end());
  const auto is_chosen = [&](SchemaId option) {
    ++work_;
    return option == Schema::kAnything || held.contains(option);
  };
  for (const SchemaId id : ids) {
    for (const std::vector<SchemaId>& options : schemas_[id].any_of) {
      if (std::ranges::none_of(options, is_chosen)) return options;
    }
    if (!schemas_[id].one_of.empty() && std::ranges::none_of(exclusive_options(id), is_chosen))
      return exclusive_options(id);
  }
  return std::nullopt;
}

}  // namespace linnet
