#include "platform/cpu.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <thread>

#include "support/files.h"

namespace linnet {
namespace {

#ifdef __linux__

class UsableCpus : public ::testing::Test {
 protected:
  static size_t allowed() {
    cpu_set_t set;
    EXPECT_EQ(sched_getaffinity(0, sizeof set, &set), 0);
    return CPU_COUNT(&set);
  }
  void version1(const std::string& group, std::string_view quota) const {
    root.write("sys/fs/cgroup/cpu/" + group + "cpu.cfs_quota_us", quota);
    root.write("sys/fs/cgroup/cpu/" + group + "cpu.cfs_period_us", "100000\n");
  }
  size_t usable() const { return usable_cpus(root.path()); }

  testing::TemporaryFolder root;
};

TEST_F(UsableCpus, IsTheAffinityWithoutAQuota) {
  EXPECT_EQ(usable(), allowed());
  root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
  version1("", "-1\n");
  EXPECT_EQ(usable(), allowed());
  root.write("sys/fs/cgroup/cpu.max", "nonsense");
  EXPECT_EQ(usable(), allowed());
}

TEST_F(UsableCpus, RoundsAQuotaDownButNotToZero) {
  for (const auto& [quota, cpus] :
       {std::pair{"250000", 2}, {"190000", 1}, {"50000", 1}, {"900000000", 9000}}) {
    const size_t expected = std::min<size_t>(cpus, allowed());
    root.write("sys/fs/cgroup/cpu.max", std::string(quota) + " 100000\n");
    EXPECT_EQ(usable(), expected) << "version 2, " << quota;
    std::filesystem::remove(root / "sys/fs/cgroup/cpu.max");
    version1("", std::string(quota) + "\n");
    EXPECT_EQ(usable(), expected) << "version 1, " << quota;
    version1("", "-1\n");
  }
}

TEST_F(UsableCpus, ObeysAnAncestorInVersion2) {
  root.write("sys/fs/cgroup/pod/cpu.max", "100000 100000\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(usable(), allowed());
  root.write("proc/self/cgroup", "0::/pod/app\n");
  EXPECT_EQ(usable(), 1);
}

TEST_F(UsableCpus, FollowsOnlyTheCpuControllerInVersion1) {
  version1("tight/", "100000\n");
  root.write("proc/self/cgroup", "5:cpuset:/tight\n4:memory:/tight\n3:cpu,cpuacct:/loose\n");
  EXPECT_EQ(usable(), allowed());
  for (const std::string controllers : {"cpu,cpuacct", "cpuacct,cpu", "cpu"}) {
    root.write("proc/self/cgroup", "4:memory:/loose\n3:" + controllers + ":/tight/app\n");
    EXPECT_EQ(usable(), 1) << controllers;
  }
}

TEST_F(UsableCpus, ObeysAnAffinityOfOneCore) {
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable(), 1);
  }).join();
}

#endif

}  // namespace
}  // namespace linnet
