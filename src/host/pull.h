#pragma once

// Installing from the hub or an address. Nothing here takes a name for a local path.

#include "compiler/compile.h"
#include "store/catalog.h"
#include "store/system.h"

namespace linnet::host {

struct PullOptions {
  CompileOptions compiling;  // Its weights, threads and callbacks.
  bool keeps_source = false;
  bool updates = true;  // Otherwise what is installed will do, with no request.
};

bool is_address(std::string_view name);

// A short name or a name on the hub.
Result<Installed> pull_from_hub(const Home& home, const std::string& name, const PullOptions& options);
// A .linnet file whose signer is trusted. Its name is the file's.
Result<Installed> pull_from_address(const Home& home, const std::string& address,
                                    const ProgressCallback& progress);
// Removes what a pull that did not finish has left, or one that kept its source. False if there was nothing.
Result<bool> remove_download(const Home& home, std::string_view name, const ProgressCallback& progress = {});

// Downloads the source if need be, and keeps it. The caller sets all the options but the source's place.
Status compile_from_hub(const Home& home, std::string_view name, CompileOptions options,
                        const SigningKey& key, bool updates = false);

// Held while a file is made at an incoming path.
Result<FileLock> lock_incoming(const Path& path, const ProgressCallback& progress);

}  // namespace linnet::host
