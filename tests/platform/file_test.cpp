#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "platform/mapping.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

class Files : public ::testing::Test {
 protected:
  ptrdiff_t entries() const { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); }

  TemporaryFolder folder;
};

TEST_F(Files, OpenNamesWhatItFound) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(fails_with(File::open(folder / "absent"), ErrorCode::kNotFound, "absent"));
  EXPECT_TRUE(fails_with(File::open(folder.path()), ErrorCode::kInvalidArgument, "is a folder"));
  EXPECT_TRUE(fails_with(File::open(folder / "pipe"), ErrorCode::kInvalidArgument, "not a regular file"));
}

TEST_F(Files, ReadsStopAtTheEndAndAtTheLimit) {
  const Path path = folder.write("five", "12345");
  std::array<uint8_t, 3> bytes{};
  EXPECT_TRUE(fails_with(must(File::open(path)).read_at(3, bytes), ErrorCode::kTruncated, "at byte 5"));
  EXPECT_EQ(must(read_file(path, 5)), "12345");
  EXPECT_TRUE(fails_with(read_file(path, 4), ErrorCode::kLimit, "five"));
}

TEST_F(Files, BorrowingLeavesTheDescriptorOpen) {
  const File own = must(File::open(folder.write("a", "a")));
  EXPECT_NE(must(File::borrow(own.descriptor())).descriptor(), own.descriptor());
  EXPECT_NE(fcntl(own.descriptor(), F_GETFD), -1);
}

TEST_F(Files, AnAtomicFileReplacesTheOldOneOnlyOnCommit) {
  const Path path = folder.write("model", "old");
  AtomicFile out = must(AtomicFile::create(path, 0600));
  must(out.file().write_at(0, bytes_of("newer")));
  EXPECT_EQ(contents_of(path), "old");
  must(out.commit());
  EXPECT_EQ(contents_of(path), "newer");
  EXPECT_EQ(std::filesystem::status(path).permissions(), static_cast<std::filesystem::perms>(0600));
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, AnAbandonedAtomicFileLeavesNothing) {
  must(must(AtomicFile::create(folder / "model")).file().write_at(0, bytes_of("half")));
  EXPECT_EQ(entries(), 0);
}

TEST_F(Files, AKilledWriterLeavesNothingUnderTheName) {
  const auto die_halfway = [&] {
    const AtomicFile out = must(AtomicFile::create(folder / "model"));
    must(out.file().write_at(0, bytes_of("half")));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_halfway(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_FALSE(std::filesystem::exists(folder / "model"));
}

TEST_F(Files, AnAtomicFileNeedsAFolderAndMayNotReplaceOne) {
  EXPECT_TRUE(fails_with(AtomicFile::create(folder / "absent/model"), ErrorCode::kNotFound, "absent/model"));
  EXPECT_TRUE(fails_with(AtomicFile::create(folder.path()), ErrorCode::kInvalidArgument, "folder"));
}

TEST_F(Files, AMappingStartsAtAnyOffsetAndOutlivesItsFile) {
  std::string contents(80'000, 0);
  for (size_t i = 0; i < contents.size(); ++i) contents[i] = static_cast<char>(i % 251);
  const Path path = folder.write("bytes", contents);
  for (const size_t offset : {0, 1, 4095, 4096, 4097, 65'537}) {
    for (const size_t length : {0, 1, 4096, 9001}) {
      const Mapping mapping = must(Mapping::of_file(must(File::open(path)), offset, length));
      EXPECT_TRUE(text_of(mapping.bytes()) == contents.substr(offset, length)) << length << " at " << offset;
    }
  }
}

TEST(Mapping, AnonymousMemoryIsZeroedAndWritable) {
  const Mapping mapping = must(Mapping::anonymous(10'000));
  mapping.data()[9999] = 1;
  EXPECT_EQ(std::ranges::count(mapping.bytes(), 0), 9999);
  EXPECT_TRUE(fails_with(Mapping::anonymous(uint64_t{1} << 62), ErrorCode::kOutOfMemory, "cannot reserve"));
}

}  // namespace
}  // namespace linnet::testing
