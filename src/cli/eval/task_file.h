#pragma once

#include "cli/generator.h"
#include "platform/file.h"

namespace linnet::cli {

struct Task {
  size_t line = 0;
  std::vector<Message> messages;     // A "prompt" is one message from the user.
  std::vector<std::string> answers;  // Any will do. With choices, it is the right one's text.
  std::vector<std::string> choices;  // Empty if the model is to write its reply.
};

// Checks every line. An error names the file and the line.
Result<std::vector<Task>> read_task_file(const Path& path);

}  // namespace linnet::cli
