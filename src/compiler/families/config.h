#pragma once

#include <memory>

#include "base/json_fwd.h"
#include "format/plan_check.h"

namespace linnet {

// Reads a model's config.json. A bad value gives a harmless one and is remembered, so that a family reads
// straight through and the first fault is reported at the end. A key that holds null counts as absent, but
// takes no default.
class Config {
 public:
  explicit Config(const Json& given);
  ~Config();

  const Json& json() const { return *json_; }
  const Status& status() const { return status_; }
  // Keeps the first.
  void note(const Status& status);
  template <typename... Parts>
  void refuse(const Parts&... reason) {
    note(fail(ErrorCode::kUnsupported, reason...));
  }

  // Adds the members of a JSON object that the configuration lacks.
  void add_defaults(std::string_view object);
  void set(std::string_view key, const Json& value);
  // If `from` is there, it takes the place of `to`.
  void rename(std::string_view from, std::string_view to);

  bool has(std::string_view key) const;
  // From 1 to `most`.
  uint32_t size(std::string_view key, size_t most = kMaxColumns) { return size_or(key, 0, most); }
  uint32_t size_or(std::string_view key, uint32_t fallback, size_t most = kMaxColumns);
  // 0 if it is absent.
  uint32_t count(std::string_view key, size_t most = kMaxColumns);
  std::optional<uint32_t> optional_size(std::string_view key);
  bool flag(std::string_view key);
  double number(std::string_view key);
  std::optional<float> optional_number(std::string_view key);
  std::string text(std::string_view key);
  Activation activation(std::string_view key);
  // Refuses a flag or an option that is set.
  void refuse_if_set(std::string_view key);

  // A list of whole numbers; empty if it is absent.
  std::vector<uint32_t> numbers(std::string_view key);
  // For each layer, whether "layer_types" names it `other` and not "full_attention". Without that list,
  // usual(layer) decides.
  std::vector<bool> layers_of_type(std::string_view other, size_t layers,
                                   const std::function<bool(size_t)>& usual);

 private:
  template <typename T>
  T kept(Result<T> result, T harmless);

  std::unique_ptr<Json> json_;
  Status status_;
};

}  // namespace linnet
