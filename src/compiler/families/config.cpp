#include "compiler/families/config.h"

#include "base/json.h"

namespace linnet {

Config::Config(const Json& given) : json_(std::make_unique<Json>(given)) {}
Config::~Config() = default;

void Config::note(const Status& status) {
  if (status_.ok()) status_ = status;
}

template <typename T>
T Config::kept(Result<T> result, T harmless) {
  if (result.ok()) return *std::move(result);
  note(result.error());
  return harmless;
}

void Config::add_defaults(std::string_view object) {
  Json whole = kept(parse_json(object), Json::object());
  whole.update(*json_);
  *json_ = std::move(whole);
}

void Config::set(std::string_view key, const Json& value) {
  (*json_)[std::string(key)] = value;
}

void Config::rename(std::string_view from, std::string_view to) {
  if (const Json* value = find_member(*json_, from)) set(to, Json(*value));
}

bool Config::has(std::string_view key) const {
  return find_member(*json_, key) != nullptr;
}

uint32_t Config::size_or(std::string_view key, uint32_t fallback, size_t most) {
  const uint32_t size = kept(member_or(*json_, key, fallback), 1u);
  if (size > 0 && size <= most) return size;
  note(fail(ErrorCode::kLimit, '"', key, "\" is ", size, ", outside 1 to ", most));
  return 1;
}

uint32_t Config::count(std::string_view key, size_t most) {
  return kept(member_or(*json_, key, 0u), 0u) == 0 ? 0 : size(key, most);
}

std::optional<uint32_t> Config::optional_size(std::string_view key) {
  return has(key) ? std::optional(size(key, UINT32_MAX)) : std::nullopt;
}

bool Config::flag(std::string_view key) {
  return kept(member_or(*json_, key, false), false);
}

double Config::number(std::string_view key) {
  return kept(member<double>(*json_, key), 1.0);
}

std::optional<float> Config::optional_number(std::string_view key) {
  return has(key) ? std::optional(kept(member<float>(*json_, key), 1.0f)) : std::nullopt;
}

std::string Config::text(std::string_view key) {
  return kept(member<std::string>(*json_, key), std::string());
}

Activation Config::activation(std::string_view key) {
  using enum Activation;
  constexpr std::pair<std::string_view, Activation> kKnown[] = {
      {"silu", kSilu},         {"swish", kSilu},       {"gelu", kGelu}, {"gelu_pytorch_tanh", kGeluTanh},
      {"gelu_new", kGeluTanh}, {"relu2", kReluSquared}};
  const std::string name = text(key);
  for (const auto& [known, kind] : kKnown) {
    if (known == name) return kind;
  }
  refuse("the activation \"", name, "\" is not supported");
  return kNone;
}

void Config::refuse_if_set(std::string_view key) {
  const Json* value = find_member(*json_, key);
  if (value && *value != false) refuse("the option \"", key, "\" is not supported");
}

std::vector<uint32_t> Config::numbers(std::string_view key) {
  std::vector<uint32_t> all;
  const Json* list = find_member(*json_, key);
  if (list && !list->is_array()) note(fail(ErrorCode::kMalformed, '"', key, "\" must be a list"));
  for (size_t i = 0; list && list->is_array() && i < list->size(); ++i)
    all.push_back(kept(within(concat('"', key, '"'), json_as<uint32_t>((*list)[i])), 0u));
  return all;
}

std::vector<bool> Config::layers_of_type(std::string_view other, size_t layers,
                                         const std::function<bool(size_t)>& usual) {
  const Json* types = find_member(*json_, "layer_types");
  if (types && (!types->is_array() || types->size() != layers)) {
    note(fail(ErrorCode::kMalformed, "\"layer_types\" must list ", layers, " layers"));
    types = nullptr;
  }
  std::vector<bool> chosen;
  for (size_t layer = 0; layer < layers; ++layer) {
    chosen.push_back(types ? (*types)[layer] == other : usual(layer));
    if (types && !chosen.back() && (*types)[layer] != "full_attention")
      refuse("the layer type ", dump_json((*types)[layer]), " is not supported");
  }
  return chosen;
}

}  // namespace linnet
