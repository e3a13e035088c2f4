#pragma once

#include "cli/eval/task_solver.h"

namespace linnet::cli {

struct TaskResult {
  const Task* task;
  Attempt model;
  std::optional<Attempt> reference;
};

// There is at least one result, and all have a reference or none has.
Status print_task_results(std::span<const TaskResult> results, bool json);

}  // namespace linnet::cli
