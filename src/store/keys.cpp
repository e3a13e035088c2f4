#include "store/keys.h"

#include <algorithm>

#include "base/utf8.h"
#include "store/system.h"

namespace linnet {
namespace {

constexpr size_t kMaxLabelBytes = 200;

Path keys_folder(const Home& home) {
  return home.root() / "keys";
}
Path own_key_path(const Home& home) {
  return keys_folder(home) / "signing.key";
}
Path trusted_folder(const Home& home) {
  return keys_folder(home) / "trusted";
}

}  // namespace

Result<PublicKey> resolve_public_key(std::string_view hex_or_path) {
  if (const std::optional<PublicKey> key = parse_key(hex_or_path)) return *key;
  if (is_present(hex_or_path)) return read_public_key(hex_or_path);
  return fail(ErrorCode::kInvalidArgument, '"', hex_or_path,
              "\" is neither 64 hex digits nor a public key file");
}

Result<SigningKey> own_signing_key(const Home& home) {
  const Path path = own_key_path(home);
  if (!is_present(path)) {
    LINNET_TRY(make_folder(keys_folder(home), 0700));
    LINNET_ASSIGN(const FileLock lock, FileLock::acquire(keys_folder(home) / ".lock"));
    if (!is_present(path)) LINNET_TRY(write_secret_key(path, SigningKey::generate()));
  }
  return read_secret_key(path);
}

Result<std::vector<TrustedKey>> trusted_keys(const Home& home) {
  std::vector<TrustedKey> keys;
  if (is_present(own_key_path(home))) {
    LINNET_ASSIGN(const SigningKey own, read_secret_key(own_key_path(home)));
    keys.push_back({.key = own.public_key(), .own = true});
  }
  LINNET_ASSIGN(const auto entries, list_folder(trusted_folder(home)));
  for (const std::string& entry : entries) {
    const std::optional<PublicKey> key = parse_key(entry);
    if (!key || entry != to_hex(*key)) continue;
    const Result<std::string> label = read_key_line(trusted_folder(home) / entry);
    if (!label.ok() && label.error().code == ErrorCode::kNotFound) continue;  // Removed since the listing.
    LINNET_TRY(label);
    if (keys.empty() || keys.front().key != *key) {
      keys.push_back({.key = *key, .label = *label});
    } else {
      keys.front().label = *label;
    }
  }
  return keys;
}

Status trust_key(const Home& home, const PublicKey& key, std::string_view label) {
  const bool has_control =
      std::ranges::any_of(label, [](uint8_t byte) { return byte < ' ' || byte == 0x7F; });
  if (label.size() > kMaxLabelBytes || has_control || !is_valid_utf8(label)) {
    return fail(ErrorCode::kInvalidArgument, "a key's label must be one line of text, of at most ",
                kMaxLabelBytes, " bytes");
  }
  LINNET_TRY(make_folder(keys_folder(home), 0700));
  LINNET_TRY(make_folder(trusted_folder(home), 0700));
  return write_file_atomically(trusted_folder(home) / to_hex(key), bytes_of(concat(label, '\n')));
}

Status distrust_key(const Home& home, const PublicKey& key) {
  if (const auto own = read_secret_key(own_key_path(home)); own.ok() && own->public_key() == key) {
    return fail(ErrorCode::kInvalidArgument, to_hex(key), " is your own key, which is always trusted");
  }
  LINNET_ASSIGN(const bool removed, remove_tree(trusted_folder(home) / to_hex(key)));
  if (!removed) return fail(ErrorCode::kNotFound, to_hex(key), " is not among the trusted keys");
  return {};
}

}  // namespace linnet
