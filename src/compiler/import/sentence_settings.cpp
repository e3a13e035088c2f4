#include "compiler/import/sentence_settings.h"

#include "base/json.h"
#include "compiler/import/source_file.h"

namespace linnet {
namespace {

// An absent file says nothing.
Result<Json> read_settings(const Path& path) {
  Result<Json> json = read_json_file(path);
  return !json.ok() && json.error().code == ErrorCode::kNotFound ? Json() : json;
}

// Older files have a flag for each mode. Several are joined by "+".
std::string pooling_mode_of(const Json& settings) {
  std::string mode;
  const auto add = [&](std::string_view name) { mode += concat(mode.empty() ? "" : "+", name); };
  if (const Json* named = find_member(settings, "pooling_mode")) {
    for (const Json& one : *named) add(one.is_string() ? one.get<std::string>() : dump_json(one));
    return mode;
  }
  constexpr std::string_view kFlag = "pooling_mode_";
  for (const auto& [key, value] : settings.items()) {
    if (key.starts_with(kFlag) && value == true)
      add(key.substr(kFlag.size(), key.rfind("_token") - kFlag.size()));
  }
  return mode.empty() ? "mean" : mode;
}

Status add_module(const Path& folder, const Json& module, Json& config) {
  LINNET_ASSIGN(const auto type, member<std::string>(module, "type"));
  LINNET_ASSIGN(const auto path, member_or<std::string>(module, "path", ""));
  if (type.ends_with(".Transformer") && path.empty()) return {};
  if (type.ends_with(".Normalize")) {
    config["normalise"] = true;
    return {};
  }
  if (!type.ends_with(".Pooling") || path.find_first_of("/.") != path.npos)
    return fail(ErrorCode::kUnsupported, "the module ", type, " in \"", path, "\" is not supported");
  LINNET_ASSIGN(const Json settings, read_json_file(folder / path / "config.json"));
  config["pooling"] = pooling_mode_of(settings);
  return {};
}

}  // namespace

Status add_sentence_settings(const Path& folder, Json& config) {
  LINNET_ASSIGN(const Json modules, read_settings(folder / "modules.json"));
  for (const Json& module : modules) LINNET_TRY(within("modules.json", add_module(folder, module, config)));

  LINNET_ASSIGN(const Json own, read_settings(folder / "sentence_bert_config.json"));
  LINNET_ASSIGN(const Json tokenizer, read_settings(folder / "tokenizer_config.json"));
  const auto lowers = [](const Json& settings) {
    const Json* flag = find_member(settings, "do_lower_case");
    return flag && *flag == true;
  };
  if (lowers(own) && !lowers(tokenizer))
    return fail(ErrorCode::kUnsupported, R"(sentence_bert_config.json: "do_lower_case" is not supported)");
  // A tokenizer with no limit states a huge one.
  const Json* length = find_member(own, "max_seq_length");
  if (!length) length = find_member(tokenizer, "model_max_length");
  if (length && json_as<uint32_t>(*length).ok()) config["max_seq_length"] = *length;

  LINNET_ASSIGN(const Json whole, read_settings(folder / "config_sentence_transformers.json"));
  for (const char* key : {"default_prompt_name", "truncate_dim"}) {
    if (!find_member(whole, key)) continue;
    return fail(ErrorCode::kUnsupported, "config_sentence_transformers.json: \"", key,
                "\" is not supported; set it to null, and do that step yourself");
  }
  return {};
}

}  // namespace linnet
