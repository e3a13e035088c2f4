#pragma once

#include <array>
#include <initializer_list>

#include "base/bytes.h"
#include "base/result.h"

namespace linnet {

using Digest = std::array<uint8_t, 32>;     // BLAKE2b-256
using PublicKey = std::array<uint8_t, 32>;  // Ed25519
using Signature = std::array<uint8_t, 64>;

// For what is not in memory all at once.
class Hasher {
 public:
  Hasher();
  void add(Bytes part);
  Digest finish();

 private:
  alignas(64) std::array<uint8_t, 384> state_;  // libsodium's
};

// The hash of the parts, one after another.
Digest digest_of(std::initializer_list<Bytes> parts);

bool signature_matches(const PublicKey& signer, Bytes message, const Signature& signature);

// An Ed25519 key pair. Its memory is wiped on destruction.
class SigningKey {
 public:
  using Seed = std::array<uint8_t, 32>;

  static SigningKey generate();
  explicit SigningKey(const Seed& seed);
  SigningKey(const SigningKey&) = default;
  SigningKey& operator=(const SigningKey&) = default;
  ~SigningKey();

  Seed seed() const;
  PublicKey public_key() const;
  Signature sign(Bytes message) const;

 private:
  std::array<uint8_t, 64> pair_{};
};

}  // namespace linnet
