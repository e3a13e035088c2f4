#include "platform/crash_marker.h"

#include <unistd.h>

#include "platform/system_files.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

TEST(CrashMarker, StopsOnlyWhatADeadProcessWasDoing) {
  const TemporaryFolder folder;
  {
    const CrashMarker first = must(CrashMarker::set(folder / "new", "gpu"));
    EXPECT_TRUE(CrashMarker::set(folder / "new", "gpu").ok()) << "work in progress is no crash";
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder / "new"));
  EXPECT_EXIT(_exit(CrashMarker::set(folder / "new", "gpu").ok()), ::testing::ExitedWithCode(1), "");
  const Path left = entries_named(folder / "new", "gpu").at(0);
  EXPECT_TRUE(fails_with(CrashMarker::set(folder / "new", "gpu"), ErrorCode::kUnsupported, left.string()));
  EXPECT_TRUE(CrashMarker::set(folder / "new", "npu").ok());
  std::filesystem::remove(left);
  EXPECT_TRUE(CrashMarker::set(folder / "new", "gpu").ok());
}

}  // namespace
}  // namespace linnet::testing
