#include "platform/android_heat.h"

#include <cmath>

#ifdef __ANDROID__
#include <dlfcn.h>
#endif

namespace linnet {
namespace {

// Asked more often, it answers NaN.
constexpr double kSecondsBetweenHeadrooms = 10;

}  // namespace

AndroidHeat::Functions AndroidHeat::of_this_system() {
  Functions functions = {};
#ifdef __ANDROID__
  // Found at run time, since they came with Android 11 and 12. Every app keeps the library loaded.
  if (void* library = dlopen("libandroid.so", RTLD_NOW)) {
    const auto find = [&]<typename Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
    };
    find(functions.acquire, "AThermal_acquireManager");
    find(functions.release, "AThermal_releaseManager");
    find(functions.status, "AThermal_getCurrentThermalStatus");
    find(functions.headroom, "AThermal_getThermalHeadroom");
  }
#endif
  return functions;
}

AndroidHeat::AndroidHeat(const Functions& functions)
    : functions_(functions),
      manager_(functions.acquire && functions.release && functions.status ? functions.acquire() : nullptr) {}

AndroidHeat::~AndroidHeat() {
  if (manager_) functions_.release(manager_);
}

HeatReading AndroidHeat::read(double now) {
  if (!manager_) return {};
  if (functions_.headroom && (!asked_at_ || now - *asked_at_ >= kSecondsBetweenHeadrooms)) {
    asked_at_ = now;
    const float headroom = functions_.headroom(manager_, 0);
    headroom_ = std::isfinite(headroom) ? std::optional<double>(headroom) : std::nullopt;
  }
  // From -1 for an error, through none, light, moderate and severe, up to 6 for a shutdown.
  return {static_cast<Heat>(std::clamp(functions_.status(manager_), 0, 3)), headroom_};
}

}  // namespace linnet
