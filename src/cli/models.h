#pragma once

// Finding compiled models, and opening them under the user's trusted keys.

#include "cli/runtime.h"
#include "format/container.h"
#include "store/home.h"

namespace linnet::cli {

bool is_folder(const Path& path);
// A folder or a GGUF file.
bool is_local_source(const Path& path);
// Whether `name` can only mean a compiled file: it is one, or it ends as one does.
bool means_model_file(const std::string& name);
std::optional<Path> installed_model(const Home& home, std::string_view name);
// MODEL: a file, or else an installed name.
Result<Path> find_model(const Home& home, const std::string& name);

// Skips hashing if the home holds a receipt for the file, and leaves one there.
Result<ModelHandle> open_model(const Home& home, linnet_engine* engine, const Path& path);
// The installed or compiled model that `options.draft` names, which `options` then borrows. Null if there is
// none.
Result<ModelHandle> open_draft(const Home& home, linnet_engine* engine, RuntimeOptions& options);
// Null if `path` is empty.
Result<AdapterHandle> open_adapter(linnet_model* model, const Path& path);

enum class Check {
  kIntact,        // Any signer, and a receipt will do.
  kHashed,        // Any signer; every byte is hashed.
  kHashedTrusted  // The same, and the signer must be trusted.
};
Result<Container> open_container(const Home& home, const Path& path, Check check);

Result<bool> is_trusted(const Home& home, const PublicKey& key);
// Tells the user how to trust `key`.
std::string trust_advice(const PublicKey& key);
// The key in `file`, or if that is empty the user's own.
Result<SigningKey> signing_key(const Home& home, const std::string& file);

}  // namespace linnet::cli
