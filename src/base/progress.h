#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace linnet {

struct Progress {
  std::string_view stage;  // What is being done, such as "downloading model.safetensors".
  uint64_t done = 0;
  uint64_t total = 0;  // 0 when unknown.
  bool in_bytes = false;
};

// Called on the thread that started the work. Returning false cancels it. May be empty.
using ProgressCallback = std::function<bool(const Progress&)>;

inline Status report(const ProgressCallback& callback, const Progress& progress) {
  if (callback && !callback(progress)) return fail(ErrorCode::kCancelled, "cancelled while ", progress.stage);
  return {};
}

}  // namespace linnet
