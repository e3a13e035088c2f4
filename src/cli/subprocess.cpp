#include "cli/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/console.h"
#include "cli/interrupt.h"
#include "platform/file.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace linnet::cli {
namespace {

Result<pid_t> spawn(const std::vector<std::string>& words, int output) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& one) { return const_cast<char*>(one.c_str()); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  const int problem = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return child;
  errno = problem;
  return system_error("run", words[0]);
}

}  // namespace

Result<Finished> run_program(const std::vector<std::string>& words) {
  const InterruptScope interrupts;
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return system_error("make a pipe for", words[0]);
  const File reading(ends[0], {}), writing(ends[1], {});
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  LINNET_ASSIGN(const pid_t child, spawn(words, writing.descriptor()));

  // The end of the output is no sign: a server that the program starts may keep the pipe open.
  Finished finished = {};
  int status = 0;
  for (bool has_ended = false;;) {
    if (!has_ended && (interrupted() || finished.output.size() > kMaxTextBytes)) kill(child, SIGKILL);
    pollfd ready = {reading.descriptor(), POLLIN};
    if (poll(&ready, 1, has_ended ? 0 : 20) > 0 && finished.output.size() <= kMaxTextBytes) {
      std::array<char, 1 << 16> bytes;
      finished.output.append(bytes.data(), std::max<ssize_t>(read(ready.fd, bytes.data(), bytes.size()), 0));
    } else if (has_ended) {
      break;
    }
    has_ended = has_ended || waitpid(child, &status, WNOHANG) != 0;
  }
  if (interrupted()) return fail(ErrorCode::kCancelled, "interrupted");
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return finished;
}

std::string shell_words(const std::vector<std::string>& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  std::string line;
  for (const std::string& word : words) {
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    const bool is_plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    line += concat(line.empty() ? "" : " ", is_plain ? word : quoted + '\'');
  }
  return line;
}

}  // namespace linnet::cli
