#pragma once

// Linux's small files under /proc and /sys. `root` stands for "/".

#include <vector>

#include "platform/file.h"

namespace linnet {

std::string read_or_empty(const Path& path);

// 0 for "max", "-1" and anything else that is no count.
uint64_t leading_count(std::string_view text);

// The number on the line that starts with `name`, as in /proc/meminfo.
std::optional<uint64_t> named_count(std::string_view lines, std::string_view name);

// The folders of this process's control groups and their ancestors, in both versions, that may limit "cpu" or
// "memory".
std::vector<Path> cgroup_folders(const Path& root, std::string_view controller);

}  // namespace linnet
