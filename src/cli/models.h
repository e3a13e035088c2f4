#pragma once

// Finding the compiled model that an argument names.

#include "cli/runtime.h"
#include "host/opening.h"
#include "store/catalog.h"
#include "store/system.h"

namespace linnet::cli {

// A folder or a GGUF file.
bool is_local_source(const Path& path);
// Whether `name` can only mean a compiled file: it is one, or it ends as one does.
bool means_model_file(const std::string& name);
// Whether it can only mean a local source. A folder that merely shares an installed model's name does not.
bool means_local_source(const std::string& name);
// MODEL: a file, which then has no name, or else an installed name.
Result<Installed> resolve_model(const Home& home, const std::string& name);
Result<Path> find_model(const Home& home, const std::string& name);
// Empty unless it is an installed name that has one.
Path adapter_of(const std::string& name);

// The installed or compiled model that `options.draft` names, which `options` then borrows. Null if there is
// none.
Result<ModelHandle> open_draft(const Home& home, linnet_engine* engine, RuntimeOptions& options);
// The key in `file`, or if that is empty the user's own.
Result<SigningKey> signing_key(const Home& home, const std::string& file);

}  // namespace linnet::cli
