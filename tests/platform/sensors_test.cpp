#include <gtest/gtest.h>

#include <cmath>

#include "platform/android_heat.h"
#include "platform/energy.h"
#include "platform/thermal_zones.h"
#include "support/system_tree.h"

namespace linnet {
namespace {

TEST(Zones, GiveHeadroomFromTheirTripPoints) {
  const testing::SystemTree root;
  root.add_zone();
  const ThermalZones zones(root.path());
  for (const auto& [celsius, headroom] : {std::pair{75, 0.85}, {80, 0.95}, {95, 1.0}}) {
    root.set_celsius(celsius);
    EXPECT_EQ(zones.read().celsius, celsius);
    EXPECT_NEAR(zones.read().headroom.value_or(0), headroom, 1e-9);
  }
  root.set_celsius(-273);  // A sensor that is off.
  EXPECT_FALSE(zones.read().headroom);
}

TEST(Zones, ThatAreNotAboutTheCpuOrHaveNoTripDoNotHoldWorkBack) {
  const testing::SystemTree root;
  int number = 0;
  for (const auto& [type, value] :
       {std::pair{"ibat-high", "99000"}, {"soc", "95000"}, {"x86_pkg_temp", "88000"}}) {
    root.write(concat("sys/class/thermal/thermal_zone", number, "/type"), type);
    root.write(concat("sys/class/thermal/thermal_zone", number++, "/temp"), value);
  }
  const HeatReading reading = ThermalZones(root.path()).read();
  EXPECT_EQ(reading.celsius, 88);
  EXPECT_FALSE(reading.headroom);
}

TEST(Android, IsAskedForHeadroomOnlyEveryTenSeconds) {
  static int status = 0, questions = 0;
  static float headroom = 0.5;
  AndroidHeat android({[]() -> void* { return &status; }, [](void*) {}, [](void*) { return status; },
                       [](void*, int) { return ++questions, headroom; }});
  EXPECT_EQ(android.read(0).headroom, 0.5);
  status = 5, headroom = NAN;
  EXPECT_EQ(android.read(9.9).heat, Heat::kCritical);
  EXPECT_EQ(questions, 1);
  status = -1;
  EXPECT_EQ(android.read(10).heat, Heat::kNominal);
  EXPECT_FALSE(android.read(11).headroom);
  EXPECT_EQ(questions, 2);
}

TEST(Energy, IsAddedUpOverRaplsWrap) {
  const testing::SystemTree root;
  EXPECT_EQ(EnergyMeter(root.path()).source(), "unavailable");
  for (const auto& [zone, name] : {std::pair{"0", "package-0"}, {"0:0", "core"}}) {
    root.write(concat("sys/class/powercap/intel-rapl:", zone, "/name"), name);
    root.write(concat("sys/class/powercap/intel-rapl:", zone, "/max_energy_range_uj"), "10000000");
    root.write(concat("sys/class/powercap/intel-rapl:", zone, "/energy_uj"), "9000000");
  }
  EnergyMeter meter(root.path());
  EXPECT_EQ(meter.read(0), 0);
  root.write("sys/class/powercap/intel-rapl:0/energy_uj", "2000000");
  root.write("sys/class/powercap/intel-rapl:0:0/energy_uj", "1000000");
  EXPECT_EQ(meter.read(1), 3);
  EXPECT_EQ(meter.source(), "rapl");
}

TEST(Energy, ComesFromABatteryOnlyWhileItDischarges) {
  const testing::SystemTree root;
  const auto set = [&](const char* name, const char* value) {
    root.write(concat("sys/class/power_supply/battery/", name), value);
  };
  set("type", "Battery\n"), set("status", "Discharging\n"), set("voltage_now", "4000000"),
      set("current_now", "-500000");
  EnergyMeter meter(root.path());
  EXPECT_EQ(meter.read(10), 0);
  set("current_now", "-1000000");
  EXPECT_EQ(meter.read(12), 6);
  set("status", "Charging\n");
  EXPECT_FALSE(meter.read(13));
  EXPECT_EQ(meter.source(), "unavailable");
}

}  // namespace
}  // namespace linnet
