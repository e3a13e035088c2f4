#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "platform/file.h"

namespace linnet {

// A text file of a model's source, as UTF-8 with LF line ends, which is how Python reads it.
// An absent file gives kNotFound.
Result<std::string> read_source_text(const Path& path);
Result<Json> read_json_file(const Path& path);

// Fails if `start`, a file's first bytes, shows what a bad download leaves in place of the real file:
// nothing, a git-LFS pointer or a server's error page.
Status refuse_placeholder(const Path& path, std::string_view start);

// The error for a file that ends too early. `detail` says how that is known.
Error cut_short(const Path& path, std::string_view detail);

}  // namespace linnet
