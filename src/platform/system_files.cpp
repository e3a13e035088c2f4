#include "platform/system_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace linnet {

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  return line;
}

std::string read_or_empty(const Path& path) {
  auto contents = read_file(path, size_t{1} << 22);
  return contents.ok() ? *std::move(contents) : std::string();
}

std::string_view read_into(const Path& path, std::span<char> buffer) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  const ssize_t length = read(descriptor, buffer.data(), buffer.size());
  close(descriptor);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

std::optional<int64_t> read_number(const Path& path) {
  std::array<char, 32> buffer{};
  const size_t length = read_into(path, buffer).size();
  int64_t number = 0;
  if (std::from_chars(buffer.data(), buffer.data() + length, number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string read_word(const Path& path) {
  std::array<char, 4096> buffer;
  std::string_view lines = read_into(path, buffer);
  return std::string(take_line(lines));
}

std::vector<Path> entries_named(const Path& folder, std::string_view start) {
  std::vector<Path> found;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; entry != end;
       entry.increment(problem)) {
    if (entry->path().filename().native().starts_with(start)) found.push_back(entry->path());
  }
  std::ranges::sort(found);
  return found;
}

std::string_view named_text(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    const size_t colon = line.find_first_not_of(" \t", name.size());
    if (line.starts_with(name) && colon < line.size() && line[colon] == ':')
      return line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
  }
  return {};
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
