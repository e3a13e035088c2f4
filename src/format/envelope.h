#pragma once

// A container's outer layer: header, body, manifest of the body's chunk hashes, signer and signature.
// It knows where the directory is, but not what the body means. docs/format.md is the specification.

#include "format/directory.h"
#include "format/signing.h"
#include "platform/file.h"
#include "platform/thread_pool.h"

namespace linnet {

inline constexpr uint32_t kFormatVersion = 1;
inline constexpr size_t kHeaderBytes = 64;
inline constexpr size_t kChunkBytes = size_t{1} << 20;

struct Envelope {
  Bytes body;  // Includes the header, so that offsets in it are offsets in the file.
  Bytes directory;
  Bytes manifest;
  PublicKey signer;
};

// Checks the header, the length and the signature, but neither the chunks nor who the signer is.
Result<Envelope> open_envelope(Bytes file);
// Checks the chunks that `part` of the body touches. The body is mapped, and about `most_resident` bytes of
// it at most are in memory at once.
Status verify_chunks(const Envelope& envelope, Bytes part, ThreadPool& pool,
                     uint64_t most_resident = UINT64_MAX);

// Finishes a file whose body is in place and ends with `directory`: writes its header, manifest and
// signature.
Status seal_envelope(const File& file, Section directory, const SigningKey& key, ThreadPool& pool);

// The length of a file whose body has this many bytes.
uint64_t sealed_bytes(uint64_t body_bytes);

}  // namespace linnet
