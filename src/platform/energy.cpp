#include "platform/energy.h"

#include <cmath>

#include "platform/system_files.h"

namespace linnet {
namespace {

Path find_battery(const Path& root) {
  for (const Path& supply : entries_named(root / "sys/class/power_supply", "")) {
    // A mouse's battery has the scope "Device".
    if (read_word(supply / "type") == "Battery" && read_word(supply / "scope") != "Device") return supply;
  }
  return {};
}

}  // namespace

bool has_battery(const Path& root) {
  return !find_battery(root).empty();
}

EnergyMeter::EnergyMeter(const Path& root) {
  for (const Path& zone : entries_named(root / "sys/class/powercap", "intel-rapl:")) {
    const auto now = read_number(zone / "energy_uj"), range = read_number(zone / "max_energy_range_uj");
    if (now && range && read_word(zone / "name").starts_with("package"))
      counters_.push_back({zone / "energy_uj", *range, *now});
  }
  if (!counters_.empty()) return;
  battery_ = find_battery(root);
  works_ = !battery_.empty() && battery_watts();
}

std::string_view EnergyMeter::source() const {
  return !works_ ? "unavailable" : counters_.empty() ? "battery" : "rapl";
}

std::optional<double> EnergyMeter::battery_watts() const {
  if (read_word(battery_ / "status") != "Discharging") return std::nullopt;
  const auto micro = [&](const char* name) {
    return std::abs(static_cast<double>(read_number(battery_ / name).value_or(0))) / 1e6;
  };
  double watts = micro("power_now");
  if (watts == 0) watts = micro("current_now") * micro("voltage_now");
  // Some makers count in thousandths, against the standard. No running device draws so little.
  return watts > 0.05 ? std::optional(watts) : std::nullopt;
}

std::optional<double> EnergyMeter::read(double now) {
  for (Counter& counter : counters_) {
    const std::optional<int64_t> value = read_number(counter.file);
    works_ &= value.has_value();
    const int64_t step = value.value_or(0) - std::exchange(counter.last, value.value_or(0));
    if (read_at_) joules_ += static_cast<double>(step < 0 ? step + counter.range : step) / 1e6;
  }
  if (works_ && counters_.empty()) {
    const std::optional<double> watts = battery_watts();
    works_ = watts.has_value();
    joules_ += (watts_ + watts.value_or(0)) / 2 * (now - read_at_.value_or(now));
    watts_ = watts.value_or(0);
  }
  read_at_ = now;
  return works_ ? std::optional(joules_) : std::nullopt;
}

}  // namespace linnet
