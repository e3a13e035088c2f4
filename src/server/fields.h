#pragma once

#include "base/json.h"

namespace linnet::server {

// Reads a request's JSON. It keeps the first problem, with its place, so that a reader need only ask at the
// end. Null counts as absent. The JSON must outlive it.
class Fields {
 public:
  explicit Fields(const Json& value) : value_(&value), problem_(std::make_shared<Status>()) {}

  Fields operator[](std::string_view key) const;
  explicit operator bool() const { return !value_->is_null(); }
  const Json& json() const { return *value_; }
  const Json* operator->() const { return value_; }

  template <typename T>
  std::optional<T> as() const {
    if (!*this) return std::nullopt;
    Result<T> read = json_as<T>(*value_);
    if (read.ok()) return *std::move(read);
    reject(read.error().message);
    return std::nullopt;
  }
  std::string text() const { return as<std::string>().value_or(""); }
  std::string required_text() const;
  bool flag(bool fallback = false) const { return as<bool>().value_or(fallback); }
  std::vector<Fields> list() const;
  // The same, but anything other than a list is its only item.
  std::vector<Fields> one_or_many() const;
  // The place of its text among `choices`.
  std::optional<size_t> one_of(std::initializer_list<std::string_view> choices) const;

  void reject(std::string_view why) const;
  // For what cannot be honoured. Empty, zero and false ask for nothing, and pass.
  void refuse(std::string_view why) const;
  Status status() const { return *problem_; }

 private:
  Fields inner(const Json& value, std::string place) const;

  const Json* value_;
  std::string place_;
  std::shared_ptr<Status> problem_;
};

}  // namespace linnet::server
