#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "kernels/kernels.h"
#include "sample.h"

namespace linnet::testing {
namespace {

using namespace std::chrono_literals;
using Containers = ContainerTest;

// RFC 8032, section 7.1, test 1; and the published BLAKE2b-256 of "abc".
TEST(Signing, MatchesPublishedVectors) {
  const SigningKey key({0x9d, 0x61, 0xb1, 0x9d, 0xef, 0xfd, 0x5a, 0x60, 0xba, 0x84, 0x4a,
                        0xf4, 0x92, 0xec, 0x2c, 0xc4, 0x44, 0x49, 0xc5, 0x69, 0x7b, 0x32,
                        0x69, 0x19, 0x70, 0x3b, 0xac, 0x03, 0x1c, 0xae, 0x7f, 0x60});
  EXPECT_EQ(to_hex(key.public_key()), "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a");
  EXPECT_EQ(to_hex(key.sign(bytes_of(""))),
            "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155"
            "5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b");
  EXPECT_EQ(to_hex(digest_of({bytes_of("a"), bytes_of("bc")})),
            "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
}

TEST(Signing, EachLaneHashesAsLibsodiumDoes) {
  for (const Kernels& tier : available_kernels()) {
    if (!tier.hash_messages) continue;
    for (const size_t length : {128, 256, 1280}) {
      std::vector<uint8_t> messages(1 + tier.hash_lanes * length);
      std::ranges::generate(messages, std::mt19937(length));
      std::vector<Digest> digests(tier.hash_lanes);
      tier.hash_messages(&messages[1], length, digests[0].data());
      for (size_t lane = 0; lane < tier.hash_lanes; ++lane)
        EXPECT_EQ(digests[lane], digest_of({Bytes(&messages[1 + lane * length], length)})) << tier.name;
    }
  }
}

TEST_F(Containers, HoldWhatWasWritten) {
  const Container container = must(open(seal()));
  EXPECT_EQ(container.provenance().name, "sample");
  EXPECT_EQ(container.text().chat_template, "{{ messages }}");
  EXPECT_EQ(container.text().sampling.temperature, 0.0f);
  EXPECT_EQ(container.text().sampling.top_p, std::nullopt);
  EXPECT_EQ(text_of(container.tokenizer()), "\3\4\5\6\7");
  EXPECT_EQ(container.program().plan.ropes[0].frequencies, (std::vector{1.0f, 0.01f}));
  EXPECT_EQ(*container.program().data[Sample::kWide], 192 - 64);
  EXPECT_EQ(container.signer(), key.public_key());
}

TEST_F(Containers, AFlippedBitAnywhereIsDamage) {
  std::string file = seal();
  for (size_t at = 0; at < file.size(); ++at) {
    file[at] = static_cast<char>(file[at] ^ 1 << at % 8);
    ASSERT_TRUE(fails_with(open(file), ErrorCode::kDamaged, "model.linnet: the file is damaged")) << at;
    file[at] = static_cast<char>(file[at] ^ 1 << at % 8);
  }
}

TEST_F(Containers, DamageIsFoundInEveryChunk) {
  constexpr size_t kTurn = 64 * kChunkBytes;  // The most that two threads hash in one job.
  const std::string file = seal(write_directory(Sample().directory), kTurn);
  ASSERT_TRUE(open(file).ok());
  for (const size_t at : {kChunkBytes - 1, kChunkBytes, kTurn - 1, kTurn}) {
    std::string damaged = file;
    damaged[at] ^= 1;
    EXPECT_TRUE(fails_with(open(damaged), ErrorCode::kDamaged, concat("bytes ", at >> 20 << 20, " to")));
  }
}

TEST_F(Containers, EveryShorterLengthIsCutShort) {
  const std::string file = seal();
  for (size_t length = file.size() - 1; length > 0; --length) {
    std::filesystem::resize_file(path, length);
    ASSERT_TRUE(fails_with(open(trusted), ErrorCode::kTruncated, "the file is cut short")) << length;
  }
  EXPECT_TRUE(fails_with(open(file + "xy"), ErrorCode::kDamaged, "2 bytes follow its end"));
}

TEST_F(Containers, OtherFilesAreCalledWhatTheyAre) {
  const std::string filler(100, ' ');
  EXPECT_TRUE(fails_with(open(""), ErrorCode::kMalformed, "it is empty"));
  EXPECT_TRUE(fails_with(open("GGUF" + filler), ErrorCode::kMalformed, "GGUF file"));
  EXPECT_TRUE(fails_with(open("<html>" + filler), ErrorCode::kMalformed, "web page"));
  EXPECT_TRUE(fails_with(open("version https://git-lfs" + filler), ErrorCode::kMalformed, "git-LFS"));
  EXPECT_TRUE(fails_with(open(seal().erase(6, 1)), ErrorCode::kMalformed, "line ends"));
}

TEST_F(Containers, OnlyNamedSignersAreTrusted) {
  seal();
  const std::string complaint = "signer is not trusted: " + to_hex(key.public_key());
  EXPECT_TRUE(fails_with(open(Trust{}), ErrorCode::kUntrusted, complaint));
  EXPECT_TRUE(fails_with(open(Trust{{other_key.public_key()}}), ErrorCode::kUntrusted, complaint));
  EXPECT_TRUE(open(Trust{{other_key.public_key(), key.public_key()}}).ok());
  EXPECT_TRUE(open(Trust{.any_signer = true}).ok());
}

TEST_F(Containers, TrustingAnySignerStillChecksIntegrity) {
  std::string file = seal();
  file[500] ^= 1;
  folder.write("model.linnet", file);
  EXPECT_TRUE(fails_with(open(Trust{.any_signer = true}), ErrorCode::kDamaged, "do not match their hash"));
}

TEST_F(Containers, OpenFromADescriptorAtAnyOffset) {
  const std::string model = seal();
  for (const size_t offset : {1, 63, 4097}) {
    const std::string before(offset, 'x');
    const File inside = must(File::open(folder.write("inside", before + model + "more")));
    const File last = must(File::open(folder.write("last", before + model)));
    const Container container = must(Container::open(inside, offset, model.size(), trusted, pool));
    EXPECT_EQ(text_of(container.tokenizer()), "\3\4\5\6\7");
    EXPECT_TRUE(Container::open(last, offset, 0, trusted, pool).ok());
    for (const uint64_t length : {uint64_t{model.size()} - 1, uint64_t{model.size()} + 1, UINT64_MAX})
      EXPECT_TRUE(
          fails_with(Container::open(last, offset, length, trusted, pool), ErrorCode::kTruncated, "cut"));
  }
}

TEST_F(Containers, AReceiptSkipsHashingUntilTheFileChanges) {
  // The file is damaged only after its times are fixed: writes to a page that is already dirty leave them.
  const size_t size = seal().size();
  const File writer(::open(path.c_str(), O_RDWR | O_CLOEXEC), path);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer.descriptor(), 0);
  ASSERT_NE(pages, MAP_FAILED);
  volatile uint8_t* byte = static_cast<uint8_t*>(pages) + kHeaderBytes;
  *byte = 0;
  const auto written = std::chrono::steady_clock::now();
  const File::Identity before = must(writer.identity());
  const bool vouched_at_once = must(open(trusted)).receipt().has_value();
  EXPECT_TRUE(!vouched_at_once || std::chrono::steady_clock::now() > written + 1s);
  std::this_thread::sleep_for(2100ms);

  Trust with_receipt = trusted;
  with_receipt.receipt = must(open(trusted)).receipt();
  ASSERT_TRUE(with_receipt.receipt);
  EXPECT_TRUE(fails_with(open(Trust{.receipt = with_receipt.receipt}), ErrorCode::kUntrusted, "signer"));
  *byte = 1;
  munmap(pages, size);
  EXPECT_TRUE(fails_with(open(trusted), ErrorCode::kDamaged, "hash"));
  // If the system happened to flush the page meanwhile, it saw the write.
  EXPECT_EQ(open(with_receipt).ok(), must(writer.identity()).changed_ns == before.changed_ns);

  const auto modified = std::filesystem::last_write_time(path);
  must(writer.write_at(kHeaderBytes, bytes_of("x")));
  std::filesystem::last_write_time(path, modified);
  EXPECT_TRUE(fails_with(open(with_receipt), ErrorCode::kDamaged, "hash"));
}

TEST_F(Containers, SigningAgainChangesOnlyTheSignerAndSignature) {
  const std::string before = seal();
  must(must(open(trusted)).write_signed(path, other_key, pool));
  EXPECT_TRUE(fails_with(open(trusted), ErrorCode::kUntrusted, to_hex(other_key.public_key())));
  EXPECT_TRUE(open(Trust{{other_key.public_key()}}).ok());
  const std::string after = contents_of(path);
  EXPECT_TRUE(after.substr(0, after.size() - 96) == before.substr(0, before.size() - 96));
}

TEST_F(Containers, ANewerVersionIsNamed) {
  std::string file = seal();
  file[8] = 7;
  file.replace(32, 32, text_of(digest_of({bytes_of(std::string_view(file).substr(0, 32))})));
  EXPECT_TRUE(fails_with(open(file), ErrorCode::kUnsupported, "format version 7"));
}

TEST_F(Containers, WhatThisBuildDoesNotKnowIsNamed) {
  const auto with = [&](std::string_view from, std::string_view to) {
    std::string directory = write_directory(Sample().directory);
    return open(seal(directory.replace(directory.find(from), from.size(), to)));
  };
  constexpr ErrorCode kUnknown = ErrorCode::kUnsupported;
  EXPECT_TRUE(fails_with(with("{", R"({"requires":["warp"],)"), kUnknown, R"(required feature "warp")"));
  EXPECT_TRUE(fails_with(with(R"("gated")", R"("routed")"), kUnknown, R"(operation "routed")"));
  EXPECT_TRUE(fails_with(with("silu", "mish"), kUnknown, R"(choice "mish")"));
  EXPECT_TRUE(fails_with(with("q4", "q7"), kUnknown, R"(weight type "q7")"));
  EXPECT_TRUE(fails_with(with(R"("scale")", R"("cap":9,"scale")"), kUnknown, R"(field "cap")"));
  EXPECT_TRUE(fails_with(with(R"("heads":2,)", ""), ErrorCode::kMalformed, R"("heads" is missing)"));
  EXPECT_TRUE(fails_with(with(R"("heads":2)", R"("heads":-2)"), ErrorCode::kMalformed, "heads"));
  EXPECT_TRUE(with(R"("family")", R"("author":"someone","family")").ok());
  EXPECT_TRUE(with("{", R"({"requires":[],"extra":1,)").ok());
}

}  // namespace
}  // namespace linnet::testing
