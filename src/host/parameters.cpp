#include "host/parameters.h"

#include <charconv>
#include <cmath>

#include "base/json.h"

namespace linnet::host {
namespace {

constexpr std::array<std::pair<std::string_view, std::optional<float> Sampling::*>, 6> kRealParameters = {
    {{"temperature", &Sampling::temperature},
     {"top_p", &Sampling::top_p},
     {"min_p", &Sampling::min_p},
     {"repeat_penalty", &Sampling::repeat_penalty},
     {"frequency_penalty", &Sampling::frequency_penalty},
     {"presence_penalty", &Sampling::presence_penalty}}};
constexpr std::array kWholeParameters = {"num_predict", "repeat_last_n", "top_k",
                                         "seed",        "num_ctx",       "num_keep"};
// Samplers that Linnet lacks, each with the value that turns it off.
constexpr std::array<std::pair<std::string_view, double>, 3> kAbsentSamplers = {
    {{"mirostat", 0}, {"typical_p", 1}, {"tfs_z", 1}}};
constexpr std::array kIdleParameters = {
    "num_batch", "num_gpu", "main_gpu",          "num_thread",   "use_mmap",     "use_mlock",       "numa",
    "low_vram",  "f16_kv",  "draft_num_predict", "mirostat_tau", "mirostat_eta", "penalize_newline"};

Status read_whole_parameter(std::string_view name, const Json& value, Parameters& into) {
  LINNET_ASSIGN(const auto number, json_as<int64_t>(value));
  const auto within_reach = static_cast<int32_t>(std::clamp<int64_t>(number, -1, INT32_MAX));
  const auto count = static_cast<uint32_t>(std::max(within_reach, 0));
  if (name == "num_predict") into.sampling.max_tokens = within_reach;
  if (name == "repeat_last_n") into.sampling.repeat_last_n = within_reach;
  if (name == "top_k") into.sampling.top_k = count;
  if (name == "seed" && number != -1) into.sampling.seed = number;
  if (name == "num_ctx") into.context = count;
  if (name == "num_keep") into.keep = number < 0 ? INT32_MAX : count;
  return {};
}

Status read_parameter(std::string_view name, const Json& value, Parameters& into) {
  for (const auto& [known, field] : kRealParameters) {
    if (name != known) continue;
    LINNET_ASSIGN(into.sampling.*field, json_as<float>(value));
  }
  for (const auto& [known, off] : kAbsentSamplers) {
    if (name == known && value != off)
      return fail(ErrorCode::kUnsupported, "Linnet has no such sampler; only ", off,
                  ", which turns it off, will do");
  }
  if (std::ranges::count(kWholeParameters, name) > 0) return read_whole_parameter(name, value, into);
  if (name != "stop") return {};
  for (const Json& one : value.is_array() ? value : Json::array({value})) {
    LINNET_ASSIGN(std::string stop, json_as<std::string>(one));
    if (!stop.empty()) into.sampling.stops.push_back(std::move(stop));
  }
  return {};
}

}  // namespace

linnet_generate_options settings_for(const linnet_model* model, const Sampling& given,
                                     std::vector<linnet_text>& stops) {
  linnet_generate_options settings = {.size = sizeof settings};
  linnet_generate_defaults(model, &settings);
  const auto apply = [](auto& setting, const auto& flag) { setting = flag.value_or(setting); };
  apply(settings.max_tokens, given.max_tokens);
  apply(settings.temperature, given.temperature);
  apply(settings.top_k, given.top_k);
  apply(settings.top_p, given.top_p);
  apply(settings.min_p, given.min_p);
  apply(settings.repeat_penalty, given.repeat_penalty);
  apply(settings.repeat_last_n, given.repeat_last_n);
  apply(settings.frequency_penalty, given.frequency_penalty);
  apply(settings.presence_penalty, given.presence_penalty);
  apply(settings.seed, given.seed);
  apply(settings.top_logprobs, given.logprobs);
  settings.has_seed = given.seed.has_value();
  settings.logprobs = given.logprobs.has_value();
  settings.logit_bias = given.logit_bias.data();
  settings.logit_bias_count = given.logit_bias.size();
  stops.resize(given.stops.size());
  std::ranges::transform(given.stops, stops.begin(), as_text);
  settings.stops = stops.data();
  settings.stop_count = stops.size();
  return settings;
}

Result<Parameters> Parameters::read(const Json& object) {
  if (!object.is_object()) return fail(ErrorCode::kMalformed, "expected an object, not ", object.type_name());
  Parameters parameters;
  for (const auto& [name, value] : object.items()) {
    if (!value.is_null() && is_known(name))
      LINNET_TRY(within(concat('"', name, '"'), read_parameter(name, value, parameters)));
  }
  parameters.names_seed = find_member(object, "seed") != nullptr;
  parameters.names_stops = find_member(object, "stop") != nullptr;
  parameters.names_keep = find_member(object, "num_keep") != nullptr;
  return parameters;
}

bool Parameters::is_known(std::string_view name) {
  const auto has = [&](const auto& pairs) {
    return std::ranges::any_of(pairs, [&](const auto& one) { return one.first == name; });
  };
  return name == "stop" || has(kRealParameters) || has(kAbsentSamplers) ||
         std::ranges::count(kWholeParameters, name) + std::ranges::count(kIdleParameters, name) > 0;
}

Status Parameters::complete_with(std::string_view stored) {
  LINNET_ASSIGN(const Json json, parse_json(stored));
  LINNET_ASSIGN(const Parameters base, within("the model's parameters", read(json)));
  const auto take = [&](auto field) {
    if (!(sampling.*field)) sampling.*field = base.sampling.*field;
  };
  for (const auto& [name, field] : kRealParameters) take(field);
  take(&Sampling::max_tokens), take(&Sampling::repeat_last_n), take(&Sampling::top_k);
  if (!names_seed) take(&Sampling::seed);
  if (!names_stops && sampling.stops.empty()) sampling.stops = base.sampling.stops;
  if (context == 0) context = base.context;
  if (!names_keep && keep == 0) keep = base.keep;
  return {};
}

Result<double> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 8> kUnits = {
      {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}}};
  double seconds = 0;
  std::string_view rest = text;
  do {
    double number = 0;
    const auto [end, problem] =
        std::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), number);
    if (problem != std::errc() || !std::isfinite(number))
      return fail(ErrorCode::kInvalidArgument, "expected seconds, or a duration such as 10m or 1h30m, not \"",
                  text, '"');
    rest.remove_prefix(end - std::to_address(rest.begin()));
    const auto& [unit, scale] =
        *std::ranges::find_if(kUnits, [&](const auto& one) { return rest.starts_with(one.first); });
    rest.remove_prefix(unit.size());
    seconds += number < 0 ? INFINITY : number * scale;
  } while (!rest.empty());
  return seconds;
}

}  // namespace linnet::host
