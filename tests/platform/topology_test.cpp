#include "platform/topology.h"

#include <gtest/gtest.h>

#include <thread>

#include "support/system_tree.h"

namespace linnet {
namespace {

class Layout : public ::testing::Test {
 protected:
  Topology read(std::string_view allowed) const {
    return Topology::read(root.path(), parse_cpu_list(allowed));
  }

  testing::SystemTree root;
};

TEST(CpuList, IsReadAndWrittenAsLinuxDoes) {
  EXPECT_EQ(parse_cpu_list("0-2,5,7-8\n"), CpuSet(0b110100111));
  EXPECT_EQ(format_cpu_list(CpuSet(0b110100111)), "0-2,5,7-8");
  EXPECT_EQ(parse_cpu_list("1,x,3"), CpuSet(0b10));
  EXPECT_EQ(parse_cpu_list("1020-99999999999").count(), 4);
  EXPECT_TRUE(parse_cpu_list("").none());
}

TEST_F(Layout, TwoBigCoresAndSixLittle) {
  root.lay_out(testing::kTwoAndSix);
  EXPECT_EQ(read("0-7").describe(), "2 cores of capacity 1024 (CPUs 6-7), 6 of 380 (0-5)");
  // An app that has left the screen.
  EXPECT_EQ(read("0-3").describe(), "4 cores of capacity 380 (CPUs 0-3)");
  EXPECT_EQ(read("0-3").present, 8);
}

TEST_F(Layout, OneThreeAndFour) {
  root.lay_out(testing::kOneThreeAndFour);
  EXPECT_EQ(read("0-7").describe(), "1 core of capacity 1024 (CPUs 7), 3 of 828 (4-6), 4 of 325 (0-3)");
}

TEST_F(Layout, FrequenciesServeWhereCapacitiesAreAllTheSame) {
  root.lay_out({{4, 1024, 1'500'000}, {4, 1024, 3'000'000}});
  EXPECT_EQ(read("0-7").describe(), "4 cores of capacity 1024 (CPUs 4-7), 4 of 512 (0-3)");
}

TEST_F(Layout, AServerWithSmtAndSomeFavouredCores) {
  root.lay_out({{2, 0, 4'000'000}, {30, 0, 3'700'000}});
  for (size_t cpu = 0; cpu < 32; ++cpu) {
    root.write(concat("sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"),
               concat(cpu % 16, ',', cpu % 16 + 16, '\n'));
  }
  EXPECT_EQ(read("0-31").describe(), "16 cores of capacity 1024 (CPUs 0-31)");
  EXPECT_EQ(read("0-1,16").clusters[0].cores, 2);
}

TEST_F(Layout, OfflineCoresAreLeftOut) {
  root.lay_out(testing::kTwoAndSix);
  root.write("sys/devices/system/cpu/online", "0-2,6\n");
  EXPECT_EQ(read("0-7").describe(), "1 core of capacity 1024 (CPUs 6), 3 of 380 (0-2)");
}

TEST_F(Layout, WithNoFilesTheAllowedCpusAreAlike) {
  EXPECT_EQ(read("2-4").describe(), "3 cores of capacity 1024 (CPUs 2-4)");
}

TEST(PerformanceLevels, BecomeClusters) {
  const std::array<size_t, 2> counts = {2, 4};
  EXPECT_EQ(Topology::of_levels(counts).describe(), "2 cores of capacity 1024 (CPUs 0-1), 4 of 512 (2-5)");
}

class Quota : public Layout {
 protected:
  void version1(const std::string& group, std::string_view quota) const {
    root.write("sys/fs/cgroup/cpu/" + group + "cpu.cfs_quota_us", quota);
    root.write("sys/fs/cgroup/cpu/" + group + "cpu.cfs_period_us", "100000\n");
  }
  size_t usable() const { return read("0-31").usable(); }
};

TEST_F(Quota, MayBeAbsent) {
  root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
  version1("", "-1\n");
  EXPECT_EQ(usable(), 32);
  root.write("sys/fs/cgroup/cpu.max", "nonsense");
  EXPECT_EQ(usable(), 32);
}

TEST_F(Quota, IsRoundedDownButNotToZero) {
  for (const auto& [quota, cpus] : {std::pair{"250000", 2}, {"190000", 1}, {"50000", 1}, {"900000000", 32}}) {
    root.write("sys/fs/cgroup/cpu.max", std::string(quota) + " 100000\n");
    EXPECT_EQ(usable(), cpus) << "version 2, " << quota;
    std::filesystem::remove(root / "sys/fs/cgroup/cpu.max");
    version1("", std::string(quota) + "\n");
    EXPECT_EQ(usable(), cpus) << "version 1, " << quota;
    version1("", "-1\n");
  }
}

TEST_F(Quota, OfAnAncestorHoldsInVersion2) {
  root.write("sys/fs/cgroup/pod/cpu.max", "100000 100000\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(usable(), 32);
  root.write("proc/self/cgroup", "0::/pod/app\n");
  EXPECT_EQ(usable(), 1);
}

TEST_F(Quota, FollowsOnlyTheCpuControllerInVersion1) {
  version1("tight/", "100000\n");
  root.write("proc/self/cgroup", "5:cpuset:/tight\n4:memory:/tight\n3:cpu,cpuacct:/loose\n");
  EXPECT_EQ(usable(), 32);
  for (const std::string controllers : {"cpu,cpuacct", "cpuacct,cpu", "cpu"}) {
    root.write("proc/self/cgroup", "4:memory:/loose\n3:" + controllers + ":/tight/app\n");
    EXPECT_EQ(usable(), 1) << controllers;
  }
}

#ifdef __linux__

TEST(ThreadAffinity, IsAHintThatIsTakenBack) {
  std::thread([] {
    const CpuSet before = allowed_cpus(), one = CpuSet().set(sched_getcpu());
    {
      Affinity affinity;
      affinity.keep_to(one);
      EXPECT_EQ(allowed_cpus(), one);
      EXPECT_EQ(usable_cpus(), 1);
    }
    EXPECT_EQ(allowed_cpus(), before);
    Affinity affinity;
    affinity.keep_to(CpuSet().set(1023));
    EXPECT_EQ(allowed_cpus(), before);
  }).join();
}

#endif

}  // namespace
}  // namespace linnet
