#include "store/keys.h"

#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

// The first example of RFC 8032.
constexpr std::string_view kSeed = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
constexpr std::string_view kPublic = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";

TEST(Keys, AreReadAndWrittenAsText) {
  const TemporaryFolder folder;
  const SigningKey key =
      must(read_secret_key(folder.write("in", concat("\xEF\xBB\xBFlinnet-secret-key ", kSeed, "\r\n"))));
  must(write_secret_key(folder / "secret", key));
  must(write_public_key(folder / "public", key.public_key()));
  EXPECT_EQ(contents_of(folder / "secret"), concat("linnet-secret-key ", kSeed, '\n'));
  EXPECT_EQ(contents_of(folder / "public"), concat("linnet-public-key ", kPublic, '\n'));
  EXPECT_EQ(to_hex(must(resolve_public_key((folder / "public").string()))), kPublic);
  EXPECT_EQ(to_hex(must(resolve_public_key(kPublic))), kPublic);
  EXPECT_TRUE(
      fails_with(write_public_key(folder / "secret", {}), ErrorCode::kInvalidArgument, "already exists"));
}

TEST(Keys, OfTheWrongKindAreNamed) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with(read_secret_key(folder.write("k", concat("linnet-public-key ", kPublic))),
                         ErrorCode::kInvalidArgument, "holds a public key"));
  EXPECT_TRUE(fails_with(read_public_key(folder.write("k", concat("linnet-secret-key ", kSeed))),
                         ErrorCode::kInvalidArgument, "holds a secret key"));
  EXPECT_TRUE(fails_with(read_secret_key(folder.write("k", kPublic)), ErrorCode::kMalformed,
                         "not a Linnet key file"));
  EXPECT_TRUE(fails_with(resolve_public_key(kPublic.substr(2)), ErrorCode::kInvalidArgument,
                         "neither 64 hex digits"));
}

TEST(Keys, SurviveRacingWriters) {
  constexpr uint8_t kRacers = 8;
  const TemporaryFolder folder;
  const Home home(folder / "home");
  std::latch start(kRacers);
  std::vector<std::future<PublicKey>> racers(kRacers);
  for (uint8_t i = 0; i < kRacers; ++i) {
    racers[i] = std::async(std::launch::async, [&, i] {
      start.arrive_and_wait();
      const PublicKey own = must(own_signing_key(home)).public_key();
      must(trust_key(home, {i}));
      return own;
    });
  }
  for (auto& racer : racers) racer.wait();
  const auto trusted = must(trusted_keys(home));
  ASSERT_EQ(trusted.size(), kRacers + 1);
  for (auto& racer : racers) EXPECT_EQ(racer.get(), trusted[0].key);
  EXPECT_EQ(status(home.root() / "keys/signing.key").permissions(), std::filesystem::perms(0600));
}

TEST(Keys, AreTrustedUntilRemoved) {
  const TemporaryFolder folder;
  const Home home(folder.path());
  EXPECT_TRUE(must(trusted_keys(home)).empty());
  const PublicKey own = must(own_signing_key(home)).public_key(), other = {1};
  must(trust_key(home, own));
  must(trust_key(home, other, "old"));
  must(trust_key(home, other, "Zoë's laptop"));
  const auto trusted = must(trusted_keys(home));
  ASSERT_EQ(trusted.size(), 2);
  EXPECT_TRUE(trusted[0].own && !trusted[1].own);
  EXPECT_EQ(trusted[1].label, "Zoë's laptop");
  EXPECT_TRUE(fails_with(trust_key(home, other, "a\nb"), ErrorCode::kInvalidArgument, "one line"));
  EXPECT_TRUE(fails_with(distrust_key(home, own), ErrorCode::kInvalidArgument, "your own key"));
  must(distrust_key(home, other));
  EXPECT_TRUE(fails_with(distrust_key(home, other), ErrorCode::kNotFound, "not among the trusted"));
  EXPECT_EQ(must(trusted_keys(home)).size(), 1);
}

}  // namespace
}  // namespace linnet::testing
