#include "format/signing.h"

#include <sodium.h>

namespace linnet {
namespace {

// Selects libsodium's SIMD code. If it fails, its portable code still gives the same results.
void prepare_sodium() {
  [[maybe_unused]] static const int outcome = sodium_init();
}

}  // namespace

Hasher::Hasher() {
  static_assert(sizeof state_ >= sizeof(crypto_generichash_state));
  prepare_sodium();
  crypto_generichash_init(new (state_.data()) crypto_generichash_state, nullptr, 0, sizeof(Digest));
}

void Hasher::add(Bytes part) {
  if (part.empty()) return;
  crypto_generichash_update(reinterpret_cast<crypto_generichash_state*>(state_.data()), part.data(),
                            part.size());
}

Digest Hasher::finish() {
  Digest digest;
  crypto_generichash_final(reinterpret_cast<crypto_generichash_state*>(state_.data()), digest.data(),
                           digest.size());
  return digest;
}

Digest digest_of(std::initializer_list<Bytes> parts) {
  Hasher hasher;
  for (const Bytes part : parts) hasher.add(part);
  return hasher.finish();
}

bool signature_matches(const PublicKey& signer, Bytes message, const Signature& signature) {
  prepare_sodium();
  return crypto_sign_verify_detached(signature.data(), message.data(), message.size(), signer.data()) == 0;
}

SigningKey SigningKey::generate() {
  prepare_sodium();
  Seed seed;
  randombytes_buf(seed.data(), seed.size());
  const SigningKey key(seed);
  sodium_memzero(seed.data(), seed.size());
  return key;
}

SigningKey::SigningKey(const Seed& seed) {
  prepare_sodium();
  PublicKey unused;
  crypto_sign_seed_keypair(unused.data(), pair_.data(), seed.data());
}

SigningKey::~SigningKey() {
  sodium_memzero(pair_.data(), pair_.size());
}

SigningKey::Seed SigningKey::seed() const {
  Seed seed;
  crypto_sign_ed25519_sk_to_seed(seed.data(), pair_.data());
  return seed;
}

PublicKey SigningKey::public_key() const {
  PublicKey key;
  crypto_sign_ed25519_sk_to_pk(key.data(), pair_.data());
  return key;
}

Signature SigningKey::sign(Bytes message) const {
  Signature signature;
  crypto_sign_detached(signature.data(), nullptr, message.data(), message.size(), pair_.data());
  return signature;
}

}  // namespace linnet
