#include "pacing/profile.h"

#include <bit>

#include "base/json.h"
#include "base/utf8.h"

namespace linnet {
namespace {

constexpr uint32_t kProfileFormat = 1;

constexpr std::array<std::pair<const char*, std::string Profile::Key::*>, 8> kKeyFields = {
    {{"model", &Profile::Key::model},
     {"device", &Profile::Key::device},
     {"engine", &Profile::Key::engine},
     {"build", &Profile::Key::build},
     {"topology", &Profile::Key::topology},
     {"context", &Profile::Key::context},
     {"workload", &Profile::Key::workload},
     {"scoring", &Profile::Key::scoring}}};

constexpr std::array<std::pair<const char*, Crew Schedule::*>, 3> kCrewFields = {
    {{"prefill", &Schedule::prefill}, {"decode", &Schedule::decode}, {"lean", &Schedule::lean}}};

Result<const Json*> object_member(const Json& object, const char* name) {
  const Json* found = find_member(object, name);
  if (found && found->is_object()) return found;
  return fail(ErrorCode::kMalformed, '"', name, "\" must be an object");
}

Result<Crew> read_crew(const Json& settings, const char* name) {
  LINNET_ASSIGN(const Json* json, object_member(settings, name));
  LINNET_ASSIGN(const auto threads, member<uint32_t>(*json, "threads"));
  LINNET_ASSIGN(const auto cpus, member<std::string>(*json, "cpus"));
  if (threads == 0 || format_cpu_list(parse_cpu_list(cpus)) != cpus)
    return fail(ErrorCode::kMalformed, '"', name,
                "\" needs some threads, and a list of CPUs such as \"0-3,6\"");
  return Crew{threads, parse_cpu_list(cpus)};
}

Result<Share> read_share(const Json& placement, Phase phase) {
  LINNET_ASSIGN(const Json* json, object_member(placement, kPhaseNames[phase]));
  LINNET_ASSIGN(const auto name, member<std::string>(*json, "backend"));
  const size_t place = std::ranges::find(kProcessorNames, name) - kProcessorNames.begin();
  Share share = {static_cast<Processor>(place % kProcessorNames.size())};
  if (place == kProcessorNames.size() || (share.processor == Processor::kNpu && phase == kDecodePhase))
    return fail(ErrorCode::kUnsupported, "there is no back end \"", name, "\" for ", kPhaseNames[phase]);
  if (!share.is_accelerated()) return share;
  LINNET_ASSIGN(share.layers, member<uint32_t>(*json, "layers"));
  LINNET_ASSIGN(share.driver, member<std::string>(*json, "driver"));
  return share;
}

}  // namespace

Profile::Key Profile::key_for(std::string model, const Goal& goal, size_t context) {
  return {std::move(model), goal.workload == Goal::kBurst ? "burst" : "sustained",
          goal.scoring == Goal::kEnergy ? "energy" : "speed", concat(std::bit_ceil(context))};
}

Json json_of(const Schedule& schedule) {
  Json json;
  for (const auto& [name, crew] : kCrewFields)
    json[name] = {{"threads", (schedule.*crew).threads}, {"cpus", format_cpu_list((schedule.*crew).cpus)}};
  json["batch"] = schedule.batch;
  return json;
}

Json json_of(const Placement& placement) {
  Json json;
  for (const Phase phase : kPhases) {
    const Share& share = placement[phase];
    Json& fields = json[kPhaseNames[phase]];
    fields["backend"] = name_of(share.processor);
    if (share.is_accelerated()) fields.update({{"layers", share.layers}, {"driver", share.driver}});
  }
  return json;
}

Json Profile::to_json() const {
  Json fields;
  for (const auto& [name, field] : kKeyFields) fields[name] = key.*field;
  return {{"linnet_profile", kProfileFormat},
          {"key", std::move(fields)},
          {"settings", json_of(schedule)},
          {"placement", json_of(placement)}};
}

Result<Profile> Profile::parse(std::string_view text) {
  if (text.size() > kMaxProfileBytes)
    return fail(ErrorCode::kLimit, "it has ", text.size(), " bytes, and the limit is ", kMaxProfileBytes);
  LINNET_ASSIGN(const std::string decoded, decode_text_file(text));
  LINNET_ASSIGN(const Json json, parse_json(decoded));
  LINNET_ASSIGN(const auto format, member<uint32_t>(json, "linnet_profile"));
  if (format != kProfileFormat)
    return fail(ErrorCode::kUnsupported, "its format is ", format, ", and this version reads ",
                kProfileFormat);
  LINNET_ASSIGN(const Json* fields, object_member(json, "key"));
  LINNET_ASSIGN(const Json* settings, object_member(json, "settings"));
  Profile profile;
  for (const auto& [name, field] : kKeyFields) {
    LINNET_ASSIGN(profile.key.*field, member<std::string>(*fields, name));
  }
  for (const auto& [name, crew] : kCrewFields) {
    LINNET_ASSIGN(profile.schedule.*crew, read_crew(*settings, name));
  }
  LINNET_ASSIGN(profile.schedule.batch, member<uint32_t>(*settings, "batch"));
  if (const Json* placement = find_member(json, "placement")) {
    for (const Phase phase : kPhases) {
      LINNET_ASSIGN(profile.placement[phase], read_share(*placement, phase));
    }
  }
  return profile;
}

std::optional<std::string> Profile::objection(const Key& wanted) const {
  for (const auto& [name, field] : kKeyFields) {
    if (key.*field != wanted.*field && !(field == &Key::build && key.build.empty()))
      return concat("its ", name, " is \"", key.*field, "\", not \"", wanted.*field, '"');
  }
  return std::nullopt;
}

}  // namespace linnet
