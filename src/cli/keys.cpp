#include "store/keys.h"

#include "cli/commands.h"
#include "cli/console.h"

namespace linnet::cli {
namespace {

Status print_key(const PublicKey& key) {
  return print(to_hex(key) + '\n');
}

Status list(const Home& home) {
  LINNET_ASSIGN(const auto keys, trusted_keys(home));
  if (keys.empty()) tell("there are no keys yet; your own is made when it is first needed");
  for (const TrustedKey& trusted : keys) {
    const std::string label = trusted.own ? "(your own)" : escaped(trusted.label);
    LINNET_TRY(print(concat(to_hex(trusted.key), label.empty() ? "" : "  ", label, '\n')));
  }
  return {};
}

Status generate(const Path& file) {
  const SigningKey key = SigningKey::generate();
  LINNET_TRY(write_secret_key(file, key));
  tell("wrote a secret key to ", file.string(), "; its public key, not yet trusted, is:");
  return print_key(key.public_key());
}

Status export_own(const Home& home) {
  LINNET_ASSIGN(const SigningKey key, own_signing_key(home));
  return print_key(key.public_key());
}

Status change_trust(const Home& home, const KeysOptions& options) {
  LINNET_ASSIGN(const PublicKey key, resolve_public_key(options.key));
  const bool trusting = options.action == KeysOptions::kTrust;
  LINNET_TRY(trusting ? trust_key(home, key, options.label) : distrust_key(home, key));
  tell(to_hex(key), trusting ? " is now trusted" : " is no longer trusted");
  return {};
}

}  // namespace

Status execute(const KeysOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  switch (options.action) {
    case KeysOptions::kGenerate: return generate(options.file);
    case KeysOptions::kExport: return export_own(home);
    case KeysOptions::kTrust:
    case KeysOptions::kUntrust: return change_trust(home, options);
    case KeysOptions::kList: break;
  }
  return list(home);
}

}  // namespace linnet::cli
