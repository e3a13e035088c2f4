#pragma once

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

}  // namespace linnet::cli
