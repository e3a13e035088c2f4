#pragma once

#include <set>

#include "base/progress.h"
#include "cli/interrupt.h"
#include "cli/time_left.h"
#include "platform/clock.h"

namespace linnet::cli {

// Shows progress on standard error: a bar on a terminal, and a few plain lines elsewhere. While it lives,
// Ctrl-C cancels the work at its next report.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay() { erase_bar(); }

  // Valid as long as the display.
  const ProgressCallback& callback() const { return callback_; }
  // Makes room for a message. The next report draws the bar again.
  void erase_bar();

 private:
  void show(const Progress& progress);
  std::string figures(const Progress& progress) const;
  void draw_bar(const Progress& progress);

  InterruptScope interrupts_;
  ProgressCallback callback_;
  bool on_terminal_, bar_drawn_ = false;
  std::string stage_;
  std::set<std::string> announced_;  // A stage may come round again, but gets one plain line.
  uint64_t done_ = 0;
  TimeLeft time_left_;
  Stopwatch since_start_, since_shown_;
};

}  // namespace linnet::cli
