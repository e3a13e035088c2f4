#include "platform/memory.h"

#include <gtest/gtest.h>

#include "platform/mapping.h"
#include "support/files.h"

namespace linnet {
namespace {

TEST(AvailableMemory, IsTheLeastThatTheSystemAndItsGroupsHaveLeft) {
  const testing::TemporaryFolder root;
  root.write("proc/meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:    2000 kB\n");
  root.write("proc/self/cgroup", "4:memory:/old\n0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/memory.max", "max\n");
  EXPECT_EQ(available_memory(root.path()), 2'048'000);

  root.write("sys/fs/cgroup/pod/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/pod/memory.current", "700000\n");
  root.write("sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 30000\nactive_file 200000\n");
  EXPECT_EQ(available_memory(root.path()), 530'000);

  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "400000\n");
  root.write("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "300000\n");
  root.write("sys/fs/cgroup/memory/old/memory.stat", "inactive_file 1\ntotal_inactive_file 50000\n");
  EXPECT_EQ(available_memory(root.path()), 150'000);
}

TEST(PagingTotals, CountSwapBothWaysAndReadsFromStorage) {
  const testing::TemporaryFolder root;
  root.write("proc/vmstat", "pgpgout 99\npswpin 3\npswpout 4\n");
  root.write("proc/self/io", "rchar: 77\nread_bytes: 512\n");
  EXPECT_EQ(paging_totals(root.path()).swapped_bytes, 7 * Mapping::page_bytes());
  EXPECT_EQ(paging_totals(root.path()).read_bytes, 512);
}

}  // namespace
}  // namespace linnet
