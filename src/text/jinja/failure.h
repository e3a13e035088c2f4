#pragma once

#include <cstdint>

#include "base/result.h"
#include "text/jinja/limits.h"

namespace linnet::jinja {

// Both count from 1; columns count characters.
struct Position {
  uint32_t line = 1;
  uint32_t column = 1;
};

// The engine's one exception. ChatTemplate turns it into a Result.
struct Failure {
  Error error;
  bool complete = false;  // The message has its position, or wants none.

  void locate(Position at) {
    if (!complete) error = error.within(concat("line ", at.line, ", column ", at.column));
    complete = true;
  }
};

// Out of line, so that building a message costs a recursive caller no stack.
template <typename... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void stop(ErrorCode code, const Parts&... parts) {
  throw Failure{fail(code, parts...)};
}

template <typename... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void stop_at(Position at, ErrorCode code, const Parts&... parts) {
  Failure failure{fail(code, parts...)};
  failure.locate(at);
  throw Failure(std::move(failure));
}

// Measures the stack rather than counting calls, because frame sizes differ from build to build.
class StackGuard {
 public:
  void check() const {
    const uintptr_t now = here();
    if ((now < start_ ? start_ - now : now - start_) > kMaxStackBytes)
      stop(ErrorCode::kLimit, "the template nests too deeply");
  }

 private:
  static uintptr_t here() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

  uintptr_t start_ = here();
};

}  // namespace linnet::jinja
