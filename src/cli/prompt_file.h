#pragma once

// The JSON Lines files of prompts that `eval` and `bench-speculation` read.

#include <functional>

#include "base/json_fwd.h"
#include "cli/generator.h"

namespace linnet::cli {

template <typename... Parts>
Error malformed(const Parts&... parts) {
  return fail(ErrorCode::kMalformed, parts...);
}

// Calls read(object, line number) for each line that is not blank. An error names the file and the line.
Status for_each_record(const Path& path, const std::function<Status(const Json&, size_t)>& read);

// A string that is not blank, or a number.
Result<std::string> text_from(const Json& value, std::string_view what);
// A record's "messages", or its "prompt" as one message from the user.
Result<std::vector<Message>> read_messages(const Json& record);

}  // namespace linnet::cli
