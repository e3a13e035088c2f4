#pragma once

#include <string>
#include <vector>

#include "format/key_file.h"
#include "store/home.h"

// In the home folder:
//   keys/signing.key     the user's secret key
//   keys/trusted/HEX     one file per added key, holding its label, so concurrent changes never meet

namespace linnet {

// What a user types for a key: 64 hex digits, or the path of a public key file.
Result<PublicKey> resolve_public_key(std::string_view hex_or_path);

// Created on first use. Processes that race all get the same key.
Result<SigningKey> own_signing_key(const Home& home);

struct TrustedKey {
  PublicKey key;
  std::string label;  // May be empty.
  bool own = false;
};

// The user's own key, if there is one yet, and then those added. Writes nothing.
Result<std::vector<TrustedKey>> trusted_keys(const Home& home);
// Adding a key again replaces its label.
Status trust_key(const Home& home, const PublicKey& key, std::string_view label = {});
Status distrust_key(const Home& home, const PublicKey& key);

}  // namespace linnet
