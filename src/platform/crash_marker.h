#pragma once

#include "platform/file.h"

namespace linnet {

// A locked file that is on disk while risky work goes on. One that is found unlocked was left by a process
// that died in that work.
class CrashMarker {
 public:
  // kUnsupported, naming the file, if a marker with this name was left. With no folder it does nothing.
  static Result<CrashMarker> set(const Path& folder, std::string_view name);

  CrashMarker() = default;
  CrashMarker(CrashMarker&& other) noexcept : file_(std::exchange(other.file_, std::nullopt)) {}
  ~CrashMarker();

 private:
  std::optional<File> file_;
};

// The system's kernel and its build. An update of it may bring another driver.
std::string system_release();

}  // namespace linnet
