#include "format/key_file.h"

#include <algorithm>

namespace linnet {
namespace {

constexpr std::string_view kSecretTag = "linnet-secret-key ";
constexpr std::string_view kPublicTag = "linnet-public-key ";
constexpr size_t kMaxKeyFileBytes = 16384;

// Errors never quote the file, which may hold a secret.
Result<KeyBytes> read_key(const Path& path, std::string_view tag) {
  const Result<std::string> text = read_key_line(path);
  if (!text.ok()) return text.error().within("not a usable key file");
  const std::string& line = *text;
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
  std::error_code ignored;
  if (std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
    return fail(ErrorCode::kInvalidArgument, path.string(),
                " already exists; remove it or choose another name");
  }
  return write_file_atomically(path, bytes_of(concat(tag, to_hex(key), '\n')), permissions);
}

}  // namespace

std::optional<KeyBytes> parse_key(std::string_view hex) {
  const auto bytes = from_hex(hex);
  KeyBytes key;
  if (!bytes || bytes->size() != key.size()) return std::nullopt;
  std::ranges::copy(*bytes, key.begin());
  return key;
}

Result<std::string> read_key_line(const Path& path) {
  constexpr std::string_view kSpace = " \t\r\n";
  LINNET_ASSIGN(std::string text, read_text_file(path, kMaxKeyFileBytes));
  text.erase(text.find_last_not_of(kSpace) + 1);
  text.erase(0, text.find_first_not_of(kSpace));
  return text;
}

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

}  // namespace linnet
