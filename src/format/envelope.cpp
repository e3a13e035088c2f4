#include "format/envelope.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/kernels.h"
#include "platform/mapping.h"

namespace linnet {
namespace {

// The line end shows up a transfer in text mode.
constexpr std::array<uint8_t, 8> kMagic = {'L', 'I', 'N', 'N', 'E', 'T', '\r', '\n'};
constexpr std::string_view kSignatureContext = "linnet model manifest";
constexpr size_t kPiecesPerTurn = 4;  // For each thread.

// Its checksum tells a damaged header from a cut file or a newer version.
struct Header {
  std::array<uint8_t, 8> magic = kMagic;
  uint32_t version = kFormatVersion;
  uint32_t chunk_bytes = kChunkBytes;
  Section directory;
  Digest checksum{};

  Digest expected_checksum() const {
    return digest_of({kMagic, bytes_of(std::span(this, 1)).subspan(8, offsetof(Header, checksum) - 8)});
  }
};
static_assert(sizeof(Header) == kHeaderBytes);

size_t manifest_bytes(uint64_t body_bytes) {
  return divide_up(body_bytes, kChunkBytes) * sizeof(Digest);
}

Digest signed_message(Bytes manifest, const PublicKey& signer) {
  return digest_of({bytes_of(kSignatureContext), manifest, signer});
}

Error not_a_model(Bytes file) {
  const std::string_view start = text_of(file.first(std::min<size_t>(file.size(), 64)));
  const char* found = start.empty()                                  ? ": it is empty"
                      : start.starts_with("GGUF")                    ? ": it is a GGUF file"
                      : start.starts_with("version https://git-lfs") ? ": it is a git-LFS pointer"
                      : start.starts_with("<")                       ? ": it is a web page"
                      : start.starts_with("LINNET")                  ? ": its line ends were converted"
                                                                     : "";
  return fail(ErrorCode::kMalformed, "not a Linnet model", found);
}

Result<Header> read_header(Bytes file) {
  const size_t present = std::min(file.size(), kMagic.size());
  const bool has_magic = present > 0 && std::equal(file.begin(), file.begin() + present, kMagic.begin());
  if (file.size() < kHeaderBytes) {
    return has_magic ? fail(ErrorCode::kTruncated, "the file is cut short, within its header")
                     : not_a_model(file);
  }
  const auto header = load<Header>(file.data());
  const bool intact = header.checksum == header.expected_checksum();
  if (!has_magic && !intact) return not_a_model(file);
  if (!has_magic || !intact)
    return fail(ErrorCode::kDamaged, "the file is damaged: its header fails its checksum");
  if (header.version != kFormatVersion) {
    return fail(ErrorCode::kUnsupported, "the file has format version ", header.version,
                ", and this version of Linnet reads ", kFormatVersion);
  }
  if (header.chunk_bytes != kChunkBytes || header.directory.offset < kHeaderBytes ||
      !fits_within(header.directory.offset, header.directory.bytes, uint64_t{1} << 48)) {
    return fail(ErrorCode::kMalformed, "the header's sizes are impossible");
  }
  return header;
}

}  // namespace

uint64_t sealed_bytes(uint64_t body_bytes) {
  return body_bytes + manifest_bytes(body_bytes) + sizeof(PublicKey) + sizeof(Signature);
}

Result<Envelope> open_envelope(Bytes file) {
  LINNET_ASSIGN(const Header header, read_header(file));
  const uint64_t body_bytes = header.directory.offset + header.directory.bytes;
  const uint64_t expected = sealed_bytes(body_bytes);
  if (file.size() < expected) {
    return fail(ErrorCode::kTruncated, "the file is cut short: it has ", file.size(), " of its ", expected,
                " bytes");
  }
  if (file.size() > expected) {
    return fail(ErrorCode::kDamaged, "the file is damaged: ", file.size() - expected,
                " bytes follow its end");
  }
  const Bytes manifest = file.subspan(body_bytes, manifest_bytes(body_bytes));
  const uint8_t* trailer = manifest.data() + manifest.size();
  const auto signer = load<PublicKey>(trailer);
  if (!signature_matches(signer, signed_message(manifest, signer),
                         load<Signature>(trailer + sizeof signer))) {
    return fail(ErrorCode::kDamaged, "the file is damaged: its signature does not match");
  }
  const Bytes body = file.first(body_bytes);
  return Envelope{body, body.subspan(header.directory.offset), manifest, signer};
}

Status verify_chunks(const Envelope& envelope, Bytes part, ThreadPool& pool, uint64_t most_resident) {
  const auto chunks_at = [&](size_t first, size_t count) {
    const Bytes rest = envelope.body.subspan(first * kChunkBytes);
    return rest.first(std::min(count * kChunkBytes, rest.size()));
  };
  const size_t offset = part.data() - envelope.body.data(),
               end = divide_up(offset + part.size(), kChunkBytes);
  const Kernels kernels = available_kernels().back();
  // Many short jobs, because the pool's other callers wait for the whole of each.
  const size_t step =
      std::clamp<uint64_t>(most_resident / kChunkBytes / 2, 1,
                           kPiecesPerTurn * pool.threads() * std::max<size_t>(1, kernels.hash_lanes));
  const size_t lanes = kernels.hash_messages && step >= kernels.hash_lanes ? kernels.hash_lanes : 1;
  std::vector<Digest> digests(step);
  for (size_t start = offset / kChunkBytes; start < end; start += step) {
    const size_t count = std::min(step, end - start);
    pool.run(divide_up(count, lanes), [&](size_t piece, size_t) {
      const size_t first = piece * lanes, some = std::min(lanes, count - first);
      if (const Bytes bytes = chunks_at(start + first, some);
          lanes > 1 && bytes.size() == lanes * kChunkBytes)
        return kernels.hash_messages(bytes.data(), kChunkBytes, digests[first].data());
      for (size_t i = first; i < first + some; ++i) digests[i] = digest_of({chunks_at(start + i, 1)});
    });
    if (envelope.body.size() > most_resident) Mapping::unload(envelope.body);
    for (size_t i = 0; i < count; ++i) {
      if (digests[i] == load<Digest>(&envelope.manifest[(start + i) * sizeof(Digest)])) continue;
      const size_t first = (start + i) * kChunkBytes;
      return fail(ErrorCode::kDamaged, "the file is damaged: bytes ", first, " to ",
                  first + chunks_at(start + i, 1).size() - 1, " do not match their hash");
    }
  }
  return {};
}

Status seal_envelope(const File& file, Section directory, const SigningKey& key, ThreadPool& pool) {
  Header header = {.directory = directory};
  header.checksum = header.expected_checksum();
  LINNET_TRY(file.write_at(0, bytes_of(std::span(&header, 1))));

  const uint64_t body_bytes = directory.offset + directory.bytes;
  std::vector<Digest> digests(divide_up(body_bytes, kChunkBytes));
  std::vector<Status> reads(digests.size());
  std::vector<uint8_t> space(pool.threads() * kChunkBytes);
  pool.run(digests.size(), [&](size_t chunk, size_t thread) {
    const uint64_t first = chunk * kChunkBytes;
    const std::span bytes(&space[thread * kChunkBytes], std::min<uint64_t>(kChunkBytes, body_bytes - first));
    reads[chunk] = file.read_at(first, bytes);
    digests[chunk] = digest_of({bytes});
  });
  for (const Status& read : reads) LINNET_TRY(read);

  const Bytes manifest = bytes_of(std::span(digests));
  const PublicKey signer = key.public_key();
  LINNET_TRY(file.write_at(body_bytes, manifest));
  LINNET_TRY(file.write_at(body_bytes + manifest.size(), signer));
  return file.write_at(body_bytes + manifest.size() + signer.size(),
                       key.sign(signed_message(manifest, signer)));
}

}  // namespace linnet
