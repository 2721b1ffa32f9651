// On real processes, and in real cgroups of each version that is mounted writable.
#include "agents/isolation/freezer.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <thread>

#include "agents/isolation/control_files.hpp"
#include "agents/isolation/stopped_trees.hpp"
#include "core/os/files.hpp"
#include "core/process/starter.hpp"
#include "core/process/tree.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::isolation {
namespace {

using namespace std::chrono_literals;

// Its workers keep forking, in sessions of their own and as orphans. Each turn adds a line to `turns`.
constexpr const char* forkingScript = R"(
  until [ -e go ]; do sleep 0.01; done
  for worker in 1 2 3; do setsid sh -c 'while :; do (sh -c "echo >>turns" &); /bin/echo >>turns; done' & done
  wait)";

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 30'000 && !condition(); ++tries) std::this_thread::sleep_for(2ms);
  return condition();
}

std::string processState(pid_t process) {
  return valueIn(readControl(fmt::format("/proc/{}/status", process)), "State", ':').substr(0, 1);
}

class FreezingTest : public testing::Test {
 protected:
  FreezingTest() {
    EXPECT_NE(::mkdtemp(directory.data()), nullptr);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  ~FreezingTest() override {
    killDescendants();
    removeTree(directory);
  }

  pid_t start(const std::string& script) {
    return starter.start({.executable = "/bin/bash",
                          .arguments = {"-c", script},
                          .environment = {"PATH=/usr/bin:/bin"},
                          .directory = directory},
                         {.adoptsOrphans = true});
  }
  void go() const { replaceFile(directory + "/go", ""); }
  std::size_t turns() const {
    return ::access((directory + "/turns").c_str(), F_OK) == 0 ? readFile(directory + "/turns").size() : 0;
  }
  bool turnsOn() const {
    return eventually([this, before = turns()] { return turns() > before; });
  }
  // True once every descendant has ended by itself.
  static bool allEnd() {
    return eventually([] {
      while (reapChild()) continue;
      return childrenOf(::getpid()).empty();
    });
  }

  std::string directory = testing::TempDir() + "gangway-freezing-XXXXXX";
  Starter starter;
  StoppedTrees trees;
};

// A process that waits for a disk, or for its child's exec, stops when that is over.
bool standsStill(pid_t process) {
  const std::string state = processState(process);
  return state != "R" && state != "S" && std::ranges::all_of(childrenOf(process), standsStill);
}

TEST_F(FreezingTest, SignalsStopATreeThatKeepsForkingAndKillItUnwoken) {
  const pid_t root = start(forkingScript);
  go();
  for (int round = 0; round < 20; ++round) {
    trees.resume(root);
    ASSERT_TRUE(turnsOn());
    trees.stop({root});
    ASSERT_TRUE(eventually([root] { return standsStill(root); }));
  }
  const std::size_t before = turns();
  trees.kill(root);
  EXPECT_TRUE(allEnd());
  EXPECT_EQ(turns(), before);
}

TEST_F(FreezingTest, AShellWithJobControlDoesNotSeeItsChildStop) {
  const pid_t root = start("set -m; sh -c 'until [ -e go ]; do echo >>turns; done; exit 7'; exit $?");
  for (int round = 0; round < 10; ++round) {
    ASSERT_TRUE(turnsOn());
    trees.stop({root});
    trees.resume(root);
  }
  go();
  int status = 0;
  ::waitpid(root, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST_F(FreezingTest, WhatTheJobHadStoppedStaysSoAndWhatSomeoneContinuedIsStoppedAgain) {
  const pid_t root = start("sleep 600 & kill -STOP $!; echo >>turns; wait");
  ASSERT_TRUE(eventually([this] { return turns() > 0; }));
  const pid_t child = childrenOf(root).at(0);
  ASSERT_TRUE(eventually([child] { return processState(child) == "T"; }));
  for (int round = 0; round < 2; ++round) {
    ::kill(root, SIGCONT);
    trees.stop({root});
    ASSERT_TRUE(eventually([root] { return processState(root) == "T"; }));
  }
  trees.resume(root);
  EXPECT_NE(processState(root), "T");
  EXPECT_EQ(processState(child), "T");
}

// The parameter is the controller; none for v2.
class CgroupFreezingTest : public FreezingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    std::string own;
    for (const std::string& line : split(readControl("/proc/self/mounts"), "\n")) {
      const std::vector<std::string> fields = split(line, " ");
      if (GetParam().empty() ? fields.at(2) == "cgroup2"
                             : fields.at(2) == "cgroup" && fields.at(3).ends_with("," + GetParam()))
        own = fields.at(1);
    }
    const std::string mark = ":" + GetParam() + ":";
    for (const std::string& line : split(readControl("/proc/self/cgroup"), "\n")) {
      if (const auto at = line.find(mark); at != std::string::npos && !own.empty())
        cgroup = fmt::format("{}{}/gangway-test-{}", own, line.substr(at + mark.size()), ::getpid());
    }
    if (!cgroup.empty() && ::mkdir(cgroup.c_str(), 0755) == 0) return;
    if (GetParam().empty()) GTEST_SKIP() << "needs root and a writable cgroup2 mount";
    GTEST_SKIP() << "needs root and cgroup v1's freezer";
  }
  void TearDown() override {
    if (cgroup.empty()) return;
    killCgroup(cgroup);
    eventually([this] { return tearDown(cgroup); });
  }

  bool frozen() const {
    return readControl(cgroup + "/freezer.state") == "FROZEN" ||
           numberFor(readControl(cgroup + "/cgroup.events"), "frozen") == 1;
  }

  std::string cgroup;
};

TEST_P(CgroupFreezingTest, ItStopsATreeThatKeepsForkingAndKillsItUnwoken) {
  writeControl(cgroup + "/cgroup.procs", std::to_string(start(forkingScript)));
  go();
  for (int round = 0; round < 5; ++round) {
    ASSERT_TRUE(thawCgroup(cgroup));
    ASSERT_TRUE(turnsOn());
    ASSERT_TRUE(freezeCgroup(cgroup));
    // A parent that only now begins to wait in vfork() for its frozen child runs no more, but v1 counts it as
    // frozen only when the order is repeated.
    ASSERT_TRUE(eventually([this] { return frozen() || (freezeCgroup(cgroup) && frozen()); }));
  }
  const std::size_t before = turns();
  killCgroup(cgroup);
  EXPECT_TRUE(allEnd());
  EXPECT_EQ(turns(), before);
  EXPECT_FALSE(frozen());
}

INSTANTIATE_TEST_SUITE_P(Versions, CgroupFreezingTest, testing::Values("freezer", ""),
                         [](const auto& test) { return test.param.empty() ? "v2" : "v1"; });

}  // namespace
}  // namespace gangway::isolation
