#include "cli/progress_display.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/utf8.h"
#include "cli/console.h"
#include "store/system.h"

namespace linnet::cli {
namespace {

constexpr double kSecondsBetweenBars = 0.1;
constexpr double kSecondsBetweenLines = 15;
constexpr uint64_t kBytesWorthALine = 1 << 20;
constexpr size_t kBarCells = 20;

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : callback_([this](const Progress& progress) {
        show(progress);
        return !interrupted();
      }),
      on_terminal_(isatty(STDERR_FILENO) && environment_variable("TERM") != "dumb") {}

void ProgressDisplay::erase_bar() {
  if (std::exchange(bar_drawn_, false)) write_to_standard_error("\r\033[K");
}

void ProgressDisplay::show(const Progress& progress) {
  const bool new_stage = progress.stage != stage_;
  if (new_stage || progress.done < done_) {
    stage_ = progress.stage;
    time_left_ = {};
    since_start_ = {};
  }
  done_ = progress.done;
  time_left_.record(since_start_.seconds(), done_);
  if (!new_stage && since_shown_.seconds() < (on_terminal_ ? kSecondsBetweenBars : kSecondsBetweenLines))
    return;
  since_shown_ = {};
  if (on_terminal_) {
    draw_bar(progress);
  } else if (!new_stage) {
    tell(progress.stage, figures(progress));
  } else if ((!progress.in_bytes || progress.total >= kBytesWorthALine) && announced_.insert(stage_).second) {
    tell(progress.stage, progress.in_bytes ? concat(" (", format_bytes(progress.total), ')') : "");
  }
}

// " 40% of 256.6 MiB, 0:12 left", or as much of it as is known.
std::string ProgressDisplay::figures(const Progress& progress) const {
  if (progress.total == 0) return {};
  const uint64_t done = std::min(progress.done, progress.total);
  std::string text = concat(' ', static_cast<int>(100.0 * done / progress.total), '%');
  if (progress.in_bytes) text += concat(" of ", format_bytes(progress.total));
  if (const std::optional<double> seconds = time_left_.seconds_until(progress.total)) {
    const auto left = static_cast<uint64_t>(*seconds);
    text += fmt::format(", {}:{:02} left", left / 60, left % 60);
  }
  return text;
}

void ProgressDisplay::draw_bar(const Progress& progress) {
  std::string tail;
  if (progress.total > 0) {
    const size_t filled = std::min<double>(kBarCells, 1.0 * kBarCells * progress.done / progress.total);
    tail =
        concat(" [", std::string(filled, '#'), std::string(kBarCells - filled, '.'), ']', figures(progress));
  }
  // A line that wrapped could not be drawn over, so the stage's name gives way.
  const size_t room = terminal_columns() - 1;
  tail.resize(std::min(tail.size(), room));
  std::string stage = escaped(progress.stage).substr(0, room - tail.size());
  stage.resize(valid_utf8_prefix(stage));
  write_to_standard_error(concat('\r', stage, tail, "\033[K"));
  bar_drawn_ = true;
}

}  // namespace linnet::cli
