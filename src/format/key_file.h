#pragma once

// A key file is one line: "linnet-secret-key" or "linnet-public-key", a space and 64 hex digits.

#include "format/signing.h"
#include "platform/file.h"

namespace linnet {

using KeyBytes = std::array<uint8_t, 32>;

std::optional<KeyBytes> parse_key(std::string_view hex);
// A small text file, without the space around it.
Result<std::string> read_key_line(const Path& path);

Result<SigningKey> read_secret_key(const Path& path);
// Also takes a file of just the hex digits.
Result<PublicKey> read_public_key(const Path& path);
// Neither replaces an existing file, which could be the only copy of a secret key. A secret gets mode 0600.
Status write_secret_key(const Path& path, const SigningKey& key);
Status write_public_key(const Path& path, const PublicKey& key);

}  // namespace linnet
