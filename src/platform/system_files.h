#pragma once

// Linux's small files under /proc and /sys. `root` stands for "/".

#include <vector>

#include "platform/file.h"

namespace linnet {

std::string read_or_empty(const Path& path);
// As much as fits, with no allocation. Empty if it cannot be read.
std::string_view read_into(const Path& path, std::span<char> buffer);
// The number that it holds, with no allocation.
std::optional<int64_t> read_number(const Path& path);
// Its first line.
std::string read_word(const Path& path);
// Those whose names start so, in order.
std::vector<Path> entries_named(const Path& folder, std::string_view start);

std::string_view take_line(std::string_view& lines);
// What follows "NAME:" on its line, as in /proc/cpuinfo.
std::string_view named_text(std::string_view lines, std::string_view name);

// 0 for "max", "-1" and anything else that is no count.
uint64_t leading_count(std::string_view text);

// The number on the line that starts with `name`, as in /proc/meminfo.
std::optional<uint64_t> named_count(std::string_view lines, std::string_view name);

// The folders of this process's control groups and their ancestors, in both versions, that may limit "cpu" or
// "memory".
std::vector<Path> cgroup_folders(const Path& root, std::string_view controller);

}  // namespace linnet
