// Most of these run against directories that mimic the kernel's. tests/e2e/test_isolation.py uses the real
// ones.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "agents/isolation/cgroups.hpp"
#include "agents/isolation/control_files.hpp"
#include "agents/isolation/device_filter.hpp"
#include "core/os/files.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

#include "core/text/strings.hpp"

namespace gangway::isolation {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class MimicTest : public testing::Test {
 protected:
  MimicTest() { EXPECT_NE(::mkdtemp(top.data()), nullptr); }
  ~MimicTest() override { removeTree(top); }

  void put(const std::string& directory, const std::map<std::string, std::string>& files = {}) const {
    makeDirectories(top + directory);
    for (const auto& [name, text] : files) replaceFile(fmt::format("{}{}/{}", top, directory, name), text);
  }
  std::string get(const std::string& path) const { return readControl(top + path); }
  std::string mount(std::string_view at, std::string_view type, std::string_view options,
                    std::string_view root = "/") const {
    return fmt::format("40 36 0:36 {} {}{} rw,relatime shared:4 - {} cgroup rw,{}\n", root, top, at, type,
                       options);
  }
  Place unified(const std::string& own) const {
    return findPlace(mount("", "cgroup2", "nsdelegate"), "0::" + own + "\n");
  }

  Cgroup unifiedJob() const {
    put("/job",
        {{"memory.max", "max"}, {"memory.swap.max", "max"}, {"memory.oom.group", "0"}, {"cpuset.cpus", ""}});
    return {{2, top, top, top, top}, "job", {.threads = {2, 3, 10}, .memory = MiB{64}}};
  }

  std::string top = testing::TempDir() + "gangway-cgroups-XXXXXX";
};

TEST_F(MimicTest, UnderV1EachControllerHasItsOwnDirectory) {
  for (const char* directory : {"/memory/batch", "/cpu,cpuacct", "/cpu set"}) put(directory);
  const Place place = findPlace(mount("/unified", "cgroup2", "") + mount("/memory", "cgroup", "memory") +
                                    mount("/cpu,cpuacct", "cgroup", "cpu,cpuacct") +
                                    mount("/cpu\\040set", "cgroup", "cpuset"),
                                "5:devices:/\n4:memory:/batch\n3:cpuset:/\n2:cpu,cpuacct:/\n0::/\n");
  EXPECT_EQ(place.version, 1U);
  EXPECT_THAT(place.directories(),
              ElementsAre(top + "/memory/batch", top + "/cpu set", top + "/cpu,cpuacct"));
}

TEST_F(MimicTest, AContainerSeesItsOwnCgroupAtTheMountPoint) {
  put("/inner");
  const std::string mounts = mount("", "cgroup", "memory", "/docker/ab");
  EXPECT_EQ(findPlace(mounts, "4:memory:/docker/ab\n").memory, top);
  EXPECT_EQ(findPlace(mounts, "4:memory:/docker/ab/inner\n").memory, top + "/inner");
  EXPECT_THROW(findPlace(mounts, "4:memory:/docker/abc\n"), Error);
}

TEST_F(MimicTest, ADaemonThatWasMovedAsideFindsTheSamePlace) {
  put("/agent.service", {{"cgroup.controllers", "cpuset cpu memory pids\n"}});
  const Place place = unified("/agent.service/gangway-daemons");
  EXPECT_EQ(place.version, 2U);
  EXPECT_EQ(place.cpuset, top + "/agent.service");
  EXPECT_EQ(place.directories(), unified("/agent.service").directories());
}

TEST_F(MimicTest, WhatIsMissingIsNamed) {
  put("/session", {{"cgroup.controllers", "cpu pids\n"}});
  EXPECT_THAT([&] { unified("/session"); },
              ThrowsMessage<Error>(HasSubstr("lacks the memory controller; run")));
  EXPECT_THAT([] { findPlace("", "0::/\n"); }, ThrowsMessage<Error>(HasSubstr("no cgroup file system")));
}

TEST_F(MimicTest, OnlyTheControllersThatThereAreAreDelegatedAndOnlyOnce) {
  put("/user", {{"cgroup.controllers", "memory pids\n"}, {"cgroup.subtree_control", ""}});
  EXPECT_TRUE(delegateControllers(unified("/user")));
  EXPECT_EQ(get("/user/cgroup.subtree_control"), "+memory");
  put("/user", {{"cgroup.subtree_control", "memory\n"}});
  EXPECT_FALSE(delegateControllers(unified("/user")));
}

TEST_F(MimicTest, LimitsUnderV2) {
  unifiedJob().applyLimits();
  EXPECT_EQ(get("/job/memory.max"), "67108864");
  EXPECT_EQ(get("/job/memory.swap.max"), "0");
  EXPECT_EQ(get("/job/memory.oom.group"), "1");
  EXPECT_EQ(get("/job/cpuset.cpus"), "2,3,10");
}

TEST_F(MimicTest, PageCacheIsNotMeasuredButSharedMemoryIs) {
  const Cgroup job = unifiedJob();
  put("/job", {{"memory.stat", "anon_thp 2097152\nanon 3145728\nfile 60817408\nshmem 5242880\n"},
               {"cpu.stat", "usage_usec 9000\nuser_usec 7000\nsystem_usec 2000\n"}});
  EXPECT_EQ(job.measure(), (Usage{Duration(7), Duration(2), MiB{8}}));
}

TEST_F(MimicTest, ACgroupThatIsUsedAgainChargesOnlyTheNewTime) {
  Cgroup job = unifiedJob();
  Usage usage{.peakMemory = MiB{900}};
  put("/job", {{"cpu.stat", "user_usec 7000\nsystem_usec 2000\n"}});
  job.settle(usage);
  put("/job", {{"cpu.stat", "user_usec 10000\nsystem_usec 3000\n"}});
  job.settle(usage);
  EXPECT_EQ(usage, (Usage{Duration(3), Duration(1), MiB{64}}));
}

TEST_F(MimicTest, OnlyAKillAtTheJobsOwnLimitIsItsFault) {
  Cgroup job = unifiedJob();
  put("/job", {{"memory.events", "max 900\noom 0\noom_kill 0\n"}, {"memory.current", "4096\n"}});
  EXPECT_FALSE(job.memoryKill());
  EXPECT_TRUE(job.clean());
  put("/job", {{"memory.events", "max 0\noom 0\noom_kill 1\n"}, {"memory.peak", "41943040\n"}});
  EXPECT_EQ(job.memoryKill(), (MemoryKill{MiB{40}, false}));
  EXPECT_FALSE(job.clean());
  put("/job", {{"memory.events", "max 40\noom 1\noom_kill 3\n"}, {"memory.peak", "68157440\n"}});
  EXPECT_EQ(job.memoryKill(), (MemoryKill{MiB{65}, true}));
}

TEST_F(MimicTest, TheLowestLimitAboveTheAgentBoundsItsMemory) {
  put("/box", {{"memory.max", "2147483648\n"}});
  put("/box/agent", {{"memory.max", "max\n"}, {"memory.stat", "hierarchical_memory_limit 1073741824\n"}});
  EXPECT_EQ(memoryAllowed(mount("", "cgroup2", ""), "0::/box/agent\n"), MiB{2048});
  EXPECT_EQ(memoryAllowed(mount("", "cgroup", "memory"), "4:memory:/box/agent\n"), MiB{1024});
  EXPECT_FALSE(memoryAllowed(mount("", "cgroup2", ""), "0::/\n"));
}

TEST(KillPriority, NoRequestThatFitsBesideAJobOutweighsIt) {
  for (const std::int64_t node : {600, 1000, 7680, 63488, 1 << 20}) {
    for (std::int64_t request = 128; request < node; request = request * 3 / 2) {
      const int priority =
          killPriorityOf({.memory = MiB{node}, .requested = MiB{request}, .nodeMemory = MiB{node}});
      EXPECT_GE(priority * node, (node - request) * 1000);
      EXPECT_LE(priority, firstToKill);
      EXPECT_EQ(killPriorityOf({.memory = MiB{request}, .requested = MiB{request}, .nodeMemory = MiB{node}}),
                0);
    }
  }
}

TEST_F(MimicTest, LeftoversAreOnlyThoseOfTheRecord) {
  for (const char* name : {"/gangway-a-01+1", "/gangway-a-01+2", "/gangway-a-02+1", "/other"}) put(name);
  put("", {{"record", fmt::format("{0}/gangway-a-01+\n{0}/gangway-a\n{0}/\n", top)}});
  EXPECT_THAT(removeLeftovers(top + "/record", Duration{}), IsEmpty());
  EXPECT_THAT(namesIn(top), testing::UnorderedElementsAre("gangway-a-02+1", "other"));
}

// What v2 does without any controller, so also on a host whose controllers are v1's.
class RealV2Test : public testing::Test {
 protected:
  void SetUp() override {
    const std::string memberships = "\n" + readControl("/proc/self/cgroup");
    const std::string own = split(memberships.substr(memberships.rfind("\n0::") + 4), "\n").at(0);
    const char* mount =
        ::access("/sys/fs/cgroup/unified", F_OK) == 0 ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
    cgroup = fmt::format("{}{}/gangway-test-{}", mount, own, ::getpid());
    if (::geteuid() != 0 || ::access(fmt::format("{}/cgroup.controllers", mount).c_str(), F_OK) != 0 ||
        ::mkdir(cgroup.c_str(), 0755) != 0) {
      GTEST_SKIP() << "needs root and a writable cgroup2 mount";
    }
    directory = openFile(cgroup, O_RDONLY | O_DIRECTORY);
  }
  void TearDown() override {
    while (directory && !tearDown(cgroup)) ::usleep(1000);
  }

  pid_t start(const std::string& command) {
    return starter.start({.executable = "/bin/sh", .arguments = {"-c", command}},
                         {.cgroup = directory.get()});
  }
  static int statusOf(pid_t child) {
    int status = -1;
    ::waitpid(child, &status, 0);
    return status;
  }

  std::string cgroup;
  Descriptor directory;
  Starter starter;
};

TEST_F(RealV2Test, AProcessIsBornInItsCgroupAndDiesWithIt) {
  const pid_t child = start("exec sleep 600");
  while (membersOf(cgroup).empty() && !awaitEnd(child, Duration(1))) continue;
  EXPECT_THAT(membersOf(cgroup), ElementsAre(child));
  tearDown(cgroup);
  EXPECT_EQ(WTERMSIG(statusOf(child)), SIGKILL);
}

TEST_F(RealV2Test, TheDeviceFilterDeniesExactlyItsDevices) {
  try {
    // /dev/full and /dev/urandom.
    denyDevices(cgroup, {{1, 7}, {1, 9}});
  } catch (const Error& failure) {
    if (errno == EPERM || errno == ENOSYS)
      GTEST_SKIP() << "this kernel takes no device filter: " << failure.what();
    throw;
  }
  EXPECT_NE(statusOf(start("true < /dev/full")), 0);
  EXPECT_NE(statusOf(start("true > /dev/urandom")), 0);
  EXPECT_EQ(statusOf(start("true < /dev/zero && true < /dev/random")), 0);
}

}  // namespace
}  // namespace gangway::isolation
