#include "server/times.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

namespace linnet::server {

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string timestamp(double unix_time) {
  const double whole = std::floor(unix_time);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(static_cast<std::time_t>(whole)),
                     static_cast<int>((unix_time - whole) * 1e6));
}

double seconds_until(const std::string& time) {
  std::tm parts{};
  if (!strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts)) return 0;
  return std::max(0.0, static_cast<double>(timegm(&parts)) - unix_seconds());
}

}  // namespace linnet::server
