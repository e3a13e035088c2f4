#pragma once

// Opening compiled files under the user's trusted keys.

#include "client/handles.h"
#include "format/container.h"
#include "store/home.h"

namespace linnet::host {

using namespace client;

// Skips hashing if the home holds a receipt for the file, and leaves one there.
Result<ModelHandle> open_model(const Home& home, linnet_engine* engine, const Path& path);
// Null if `path` is empty.
Result<AdapterHandle> open_adapter(const Home& home, linnet_model* model, const Path& path);

// For describing a file from any signer. Its weights are not checked.
Result<Container> open_description(const Path& path);

enum class Check {
  kIntact,        // Any signer, and a receipt will do.
  kHashed,        // Any signer; every byte is hashed.
  kHashedTrusted  // The same, and the signer must be trusted.
};
Result<Container> open_container(const Home& home, const Path& path, Check check);

Result<bool> is_trusted(const Home& home, const PublicKey& key);
// Tells the user how to trust `key`.
std::string trust_advice(const PublicKey& key);

}  // namespace linnet::host
