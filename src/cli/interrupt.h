#pragma once

#include "base/result.h"
#include "linnet/linnet.h"

namespace linnet::cli {

inline constexpr int kExitInterrupted = 130;

// From here on Ctrl-C exits with kExitInterrupted, and a closed pipe is an error of the write.
void install_signal_handlers();

// While one lives, Ctrl-C does not exit: it sets a flag for the work to notice, and cancels `session` if
// there is one. They may nest. For the main thread only.
class InterruptScope {
 public:
  explicit InterruptScope(linnet_session* session = nullptr);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  linnet_session* outer_session_;
};

// Whether Ctrl-C was pressed within a scope, and has not been forgotten since.
bool interrupted();
void forget_interrupt();

// Holds Ctrl-C back until the work ends. Exiting in the middle of a probe would mark its driver as one that
// crashes.
template <typename Work>
Status uninterrupted(const Work& work) {
  const InterruptScope scope;
  LINNET_TRY(work());
  return interrupted() ? fail(ErrorCode::kCancelled, "interrupted") : Status();
}

}  // namespace linnet::cli
