#include "cli/table.h"

#include "cli/console.h"

namespace linnet::cli {

std::string table_text(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += escaped(row[i]) + (i + 1 < row.size() ? std::string(widths[i] + 3 - row[i].size(), ' ') : "\n");
  }
  return text;
}

std::string rough_duration(double seconds) {
  for (const auto& [unit, length] :
       {std::pair{" day", 86400}, {" hour", 3600}, {" minute", 60}, {" second", 1}}) {
    if (const auto count = static_cast<int64_t>(seconds / length); count > 0)
      return concat(count, unit, count > 1 ? "s" : "");
  }
  return "a moment";
}

}  // namespace linnet::cli
