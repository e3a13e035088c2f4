#include "platform/system_files.h"

#include <algorithm>
#include <charconv>

namespace linnet {
namespace {

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  return line;
}

}  // namespace

std::string read_or_empty(const Path& path) {
  auto contents = read_file(path, size_t{1} << 16);
  return contents.ok() ? *std::move(contents) : std::string();
}

uint64_t leading_count(std::string_view text) {
  uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

std::optional<uint64_t> named_count(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (line.substr(0, line.find_first_of(": ")) == name)
      return leading_count(line.substr(std::min(line.size(), line.find_first_of("0123456789", name.size()))));
  }
  return std::nullopt;
}

std::vector<Path> cgroup_folders(const Path& root, std::string_view controller) {
  const Path version2 = root / "sys/fs/cgroup";
  const Path version1 = version2 / controller;
  std::vector<Path> folders = {version2, version1};
  const std::string groups = read_or_empty(root / "proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    const std::string_view line = take_line(rest);  // ID:CONTROLLERS:/PATH
    const size_t path = line.find(":/");
    const bool unified = line.starts_with("0::");
    const bool limits =
        line.find(concat(':', controller, ',')) < path || line.substr(0, path).ends_with(controller);
    if (path == std::string_view::npos || !(unified || limits)) continue;
    for (Path group = line.substr(path + 2); group.has_relative_path(); group = group.parent_path())
      folders.push_back((unified ? version2 : version1) / group);
  }
  return folders;
}

}  // namespace linnet
