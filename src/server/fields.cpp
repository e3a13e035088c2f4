#include "server/fields.h"

namespace linnet::server {

Fields Fields::inner(const Json& value, std::string place) const {
  Fields made = *this;
  made.value_ = &value, made.place_ = std::move(place);
  return made;
}

Fields Fields::operator[](std::string_view key) const {
  static const Json absent;
  if (*this && !value_->is_object()) reject(concat("expected an object, not ", value_->type_name()));
  const Json* found = find_member(*value_, key);
  return inner(found ? *found : absent, concat(place_, place_.empty() ? "" : ".", key));
}

std::string Fields::required_text() const {
  std::string given = text();
  if (given.empty()) reject("it is required");
  return given;
}

std::vector<Fields> Fields::list() const {
  std::vector<Fields> items;
  constexpr size_t kMostItems = 16384;
  if (value_->size() > kMostItems) reject(concat("a list may have ", kMostItems, " items"));
  if (!problem_->ok()) return items;
  if (value_->is_array()) {
    items.reserve(value_->size());
    for (const Json& item : *value_) items.push_back(inner(item, concat(place_, '[', items.size(), ']')));
  } else if (*this) {
    reject(concat("expected a list, not ", value_->type_name()));
  }
  return items;
}

std::vector<Fields> Fields::one_or_many() const {
  return *this && !value_->is_array() ? std::vector{*this} : list();
}

std::optional<size_t> Fields::one_of(std::initializer_list<std::string_view> choices) const {
  if (!*this) return std::nullopt;
  const auto* found = std::ranges::find(choices, text());
  if (found != choices.end()) return found - choices.begin();
  std::string all;
  for (const std::string_view choice : choices) all += concat(all.empty() ? "" : ", ", choice);
  reject(concat('"', text(), "\" is not supported; there is ", all));
  return std::nullopt;
}

void Fields::reject(std::string_view why) const {
  if (problem_->ok())
    *problem_ = fail(ErrorCode::kInvalidArgument, place_.empty() ? "the request" : place_, ": ", why);
}

void Fields::refuse(std::string_view why) const {
  if (!value_->empty() && *value_ != "" && *value_ != 0 && *value_ != false) reject(why);
}

}  // namespace linnet::server
