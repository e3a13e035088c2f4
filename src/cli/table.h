#pragma once

#include <string>
#include <vector>

namespace linnet::cli {

// Columns that are as wide as their widest cell. The cells are escaped.
std::string table_text(const std::vector<std::vector<std::string>>& rows);
// "3 minutes", in the largest whole unit.
std::string rough_duration(double seconds);

}  // namespace linnet::cli
