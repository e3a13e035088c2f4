#include "platform/thermal_zones.h"

#include "base/ascii.h"
#include "platform/system_files.h"

namespace linnet {
namespace {

// Phones also list currents, voltages and the battery's charge as zones.
bool senses_cpu_or_case(const std::string& type) {
  constexpr std::array kWords = {"cpu",    "soc",   "skin", "pkg", "package",
                                 "acpitz", "tsens", "big",  "mid", "little"};
  return type != "soc" &&
         std::ranges::any_of(kWords, [&](const char* word) { return type.find(word) != type.npos; });
}

// A sensor that is off, or a trip point that is not used, holds some number that is no such temperature.
std::optional<double> read_celsius(const Path& path, double least) {
  const double celsius = static_cast<double>(read_number(path).value_or(0)) / 1000;
  return celsius >= least && celsius <= 150 ? std::optional(celsius) : std::nullopt;
}

}  // namespace

ThermalZones::ThermalZones(const Path& root) {
  for (const Path& zone : entries_named(root / "sys/class/thermal", "thermal_zone")) {
    if (senses_cpu_or_case(in_lower_case(read_word(zone / "type"))) && read_number(zone / "temp"))
      zones_.push_back({zone / "temp", read_limits(zone)});
  }
}

// The system throttles from its first passive trip, and shuts down at a critical one.
std::optional<ThermalZones::Limits> ThermalZones::read_limits(const Path& zone) {
  std::optional<double> passive, critical;
  for (size_t trip = 0;; ++trip) {
    const std::string type = read_word(zone / concat("trip_point_", trip, "_type"));
    if (type.empty()) break;
    const std::optional<double> celsius = read_celsius(zone / concat("trip_point_", trip, "_temp"), 35);
    std::optional<double>& lowest = type == "passive" ? passive : critical;
    if (celsius && (type == "passive" || type == "critical"))
      lowest = std::min(*celsius, lowest.value_or(*celsius));
  }
  if (passive) return Limits{*passive, std::max(*passive + 5, critical.value_or(*passive + 15) - 5)};
  if (critical) return Limits{*critical - 10, *critical - 3};
  return std::nullopt;
}

HeatReading ThermalZones::read() const {
  HeatReading all;
  for (const auto& [path, limits] : zones_) {
    const std::optional<double> celsius = read_celsius(path, 1);
    all = all.with({.celsius = celsius});
    if (!celsius || !limits) continue;
    // Fair comes 5 degrees before serious.
    const double over = *celsius - limits->serious;
    all = all.with(
        {.headroom = 0.95 + (over < 0 ? over / 50 : 0.05 * over / (limits->critical - limits->serious))});
  }
  return all;
}

}  // namespace linnet
