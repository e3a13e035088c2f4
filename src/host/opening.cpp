#include "host/opening.h"

#include <algorithm>

#include "platform/topology.h"
#include "store/keys.h"
#include "store/system.h"

namespace linnet::host {
namespace {

Result<std::vector<PublicKey>> trusted_signers(const Home& home) {
  LINNET_ASSIGN(const auto trusted, trusted_keys(home));
  std::vector<PublicKey> signers(trusted.size());
  std::ranges::transform(trusted, signers.begin(), &TrustedKey::key);
  return signers;
}

// The library wants at least one key named. Nobody can sign as the key of zeros.
Result<std::vector<linnet_public_key>> keys_for_library(const Home& home) {
  LINNET_ASSIGN(const auto signers, trusted_signers(home));
  std::vector<linnet_public_key> keys(std::max<size_t>(signers.size(), 1));
  for (size_t i = 0; i < signers.size(); ++i) keys[i] = std::bit_cast<linnet_public_key>(signers[i]);
  return keys;
}

std::optional<Digest> stored_receipt(const Home& home, const Path& path) {
  const auto bytes = home.load_receipt(path);
  if (!bytes || bytes->size() != sizeof(Digest)) return std::nullopt;
  return load<Digest>(bytes->data());
}

Result<PublicKey> signer_of(const Path& path) {
  LINNET_ASSIGN(const File file, File::open(path));
  LINNET_ASSIGN(const File::Identity identity, file.identity());
  LINNET_ASSIGN(const Mapping mapping, Mapping::of_file(file, 0, identity.size));
  LINNET_ASSIGN(const Envelope envelope, open_envelope(mapping.bytes()));
  return envelope.signer;
}

Error with_advice(Error error, const Path& path) {
  if (error.code != ErrorCode::kUntrusted) return error;
  if (const Result<PublicKey> signer = signer_of(path); signer.ok()) {
    error.message += '\n' + trust_advice(*signer);
  }
  return error;
}

}  // namespace

Result<ModelHandle> open_model(const Home& home, linnet_engine* engine, const Path& path) {
  LINNET_ASSIGN(const auto keys, keys_for_library(home));
  const std::optional<Digest> stored = stored_receipt(home, path);
  auto receipt = std::bit_cast<linnet_receipt>(stored.value_or(Digest{}));
  const linnet_model_options options = {.size = sizeof options,
                                        .trusted_keys = keys.data(),
                                        .trusted_key_count = keys.size(),
                                        .receipt = stored ? &receipt : nullptr};

  linnet_model* opened = nullptr;
  const Status status = call(linnet_model_open, engine, path.c_str(), &options, &opened);
  if (!status.ok()) return with_advice(status.error(), path);
  ModelHandle model(opened);
  if (linnet_model_receipt(opened, &receipt) && std::bit_cast<Digest>(receipt) != stored) {
    home.save_receipt(path, receipt.bytes);
  }
  return model;
}

Result<AdapterHandle> open_adapter(const Home& home, linnet_model* model, const Path& path) {
  if (path.empty()) return AdapterHandle();
  if (is_folder(path)) {
    return fail(ErrorCode::kInvalidArgument, path.string(),
                " is a folder; compile it first: linnet compile SOURCE --lora ", path.string(),
                " --adapter-only -o FILE");
  }
  LINNET_ASSIGN(const auto keys, keys_for_library(home));
  const linnet_model_options options = {
      .size = sizeof options, .trusted_keys = keys.data(), .trusted_key_count = keys.size()};
  linnet_adapter* adapter = nullptr;
  const Status status = call(linnet_adapter_open, model, path.c_str(), &options, &adapter);
  if (!status.ok()) return with_advice(status.error(), path);
  return AdapterHandle(adapter);
}

Result<Container> open_description(const Path& path) {
  LINNET_ASSIGN(const File file, File::open(path));
  ThreadPool pool(1);
  return Container::open_directory(file, 0, 0, {.any_signer = true}, pool);
}

Result<Container> open_container(const Home& home, const Path& path, Check check) {
  const std::optional<Digest> stored = stored_receipt(home, path);
  Trust trust = {.any_signer = check != Check::kHashedTrusted};
  if (check == Check::kIntact) trust.receipt = stored;
  if (!trust.any_signer) {
    LINNET_ASSIGN(trust.signers, trusted_signers(home));
  }
  ThreadPool pool(usable_cpus());
  Result<Container> container = Container::open(path, trust, pool);
  if (!container.ok()) {
    // Failing storage changes bytes and not times, so the receipt would go on vouching for the file.
    if (container.error().code == ErrorCode::kDamaged) home.remove_receipt(path);
    return with_advice(container.error(), path);
  }
  if (const auto& receipt = container->receipt(); receipt && receipt != stored)
    home.save_receipt(path, *receipt);
  return container;
}

Result<bool> is_trusted(const Home& home, const PublicKey& key) {
  LINNET_ASSIGN(const auto signers, trusted_signers(home));
  return std::ranges::find(signers, key) != signers.end();
}

std::string trust_advice(const PublicKey& key) {
  return concat("If you know whose key that is, run: linnet keys trust ", to_hex(key));
}

}  // namespace linnet::host
