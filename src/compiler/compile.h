#pragma once

#include "base/progress.h"
#include "format/signing.h"
#include "platform/file.h"

namespace linnet {

struct CompileOptions {
  Path source;  // A folder in Hugging Face's layout.
  Path output;
  std::string hub_name, revision;  // Where the folder came from, if from the hub.
  std::string weights = "q4";
  size_t threads = 0;  // 0: all that the process may use. Never changes the output.
  ProgressCallback progress;
  std::function<void(std::string_view)> warn;  // May be empty.
};

// Refuses options or a model that compile() would, from the folder's small files alone.
Status check_source(const CompileOptions& options);

// The output appears whole or not at all. The same source, options, key and kernel tier give the same bytes.
Status compile(const CompileOptions& options, const SigningKey& key);

}  // namespace linnet
