#pragma once

#include <string>

namespace linnet::server {

// How far off "never" is written, as clients need a date.
inline constexpr double kForeverSeconds = 100 * 365.25 * 86400;

double unix_seconds();
inline int64_t whole_unix_seconds() {
  return static_cast<int64_t>(unix_seconds());
}
inline int64_t nanoseconds(double seconds) {
  return static_cast<int64_t>(seconds * 1e9);
}
// RFC 3339, in UTC.
std::string timestamp(double unix_time = unix_seconds());
// From now until such a time. 0 if it is past, or cannot be read.
double seconds_until(const std::string& time);

}  // namespace linnet::server
