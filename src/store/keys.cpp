#include "store/keys.h"

#include <algorithm>

#include "base/utf8.h"
#include "store/system.h"

namespace linnet {
namespace {

constexpr std::string_view kSecretTag = "linnet-secret-key ";
constexpr std::string_view kPublicTag = "linnet-public-key ";
constexpr size_t kMaxKeyFileBytes = 16384;
constexpr size_t kMaxLabelBytes = 200;

using KeyBytes = std::array<uint8_t, 32>;

Path keys_folder(const Home& home) {
  return home.root() / "keys";
}
Path own_key_path(const Home& home) {
  return keys_folder(home) / "signing.key";
}
Path trusted_folder(const Home& home) {
  return keys_folder(home) / "trusted";
}

std::optional<KeyBytes> parse_key(std::string_view hex) {
  const auto bytes = from_hex(hex);
  KeyBytes key;
  if (!bytes || bytes->size() != key.size()) return std::nullopt;
  std::ranges::copy(*bytes, key.begin());
  return key;
}

std::string trimmed(std::string text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.erase(text.find_last_not_of(kSpace) + 1);
  text.erase(0, text.find_first_not_of(kSpace));
  return text;
}

// Errors never quote the file, which may hold a secret.
Result<KeyBytes> read_key(const Path& path, std::string_view tag) {
  const Result<std::string> text = read_text_file(path, kMaxKeyFileBytes);
  if (!text.ok()) return text.error().within("not a usable key file");
  const std::string line = trimmed(*text);
  const bool want_secret = tag == kSecretTag;
  if (line.starts_with(want_secret ? kPublicTag : kSecretTag)) {
    return fail(ErrorCode::kInvalidArgument, path.string(),
                want_secret ? " holds a public key, but signing needs the secret key"
                            : " holds a secret key, but a public key is needed; keep the secret one private");
  }
  const std::optional<KeyBytes> key = line.starts_with(tag) ? parse_key(line.substr(tag.size()))
                                      : want_secret         ? std::nullopt
                                                            : parse_key(line);
  if (key) return *key;
  return fail(ErrorCode::kMalformed, path.string(), " is not a Linnet key file: expected \"", tag,
              "\" and 64 hex digits");
}

Status write_key(const Path& path, std::string_view tag, const KeyBytes& key, unsigned permissions) {
  if (is_present(path)) {
    return fail(ErrorCode::kInvalidArgument, path.string(),
                " already exists; remove it or choose another name");
  }
  return write_file_atomically(path, bytes_of(concat(tag, to_hex(key), '\n')), permissions);
}

}  // namespace

Result<SigningKey> read_secret_key(const Path& path) {
  LINNET_ASSIGN(const KeyBytes seed, read_key(path, kSecretTag));
  return SigningKey(seed);
}

Result<PublicKey> read_public_key(const Path& path) {
  return read_key(path, kPublicTag);
}

Status write_secret_key(const Path& path, const SigningKey& key) {
  return write_key(path, kSecretTag, key.seed(), 0600);
}

Status write_public_key(const Path& path, const PublicKey& key) {
  return write_key(path, kPublicTag, key, 0666);
}

Result<PublicKey> resolve_public_key(std::string_view hex_or_path) {
  if (const std::optional<KeyBytes> key = parse_key(hex_or_path)) return *key;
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
    const std::optional<KeyBytes> key = parse_key(entry);
    if (!key || entry != to_hex(*key)) continue;
    const Result<std::string> label = read_text_file(trusted_folder(home) / entry, kMaxKeyFileBytes);
    if (!label.ok() && label.error().code == ErrorCode::kNotFound) continue;  // Removed since the listing.
    LINNET_TRY(label);
    if (keys.empty() || keys.front().key != *key) {
      keys.push_back({.key = *key, .label = trimmed(*label)});
    } else {
      keys.front().label = trimmed(*label);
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
