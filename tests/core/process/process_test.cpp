#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "core/os/files.hpp"
#include "core/process/environment.hpp"
#include "core/process/starter.hpp"
#include "core/process/tree.hpp"

namespace gangway {
namespace {

class StarterTest : public testing::Test {
 protected:
  StarterTest() { EXPECT_NE(::mkdtemp(directory.data()), nullptr); }
  ~StarterTest() override { removeTree(directory); }

  ProcessPlan shell(const std::string& command) const {
    return {.executable = "/bin/sh",
            .arguments = {"-c", command},
            .directory = directory,
            .output = directory + "/out"};
  }

  std::optional<Fault> run(const ProcessPlan& plan) {
    const pid_t child = starter.start(plan);
    ::waitpid(child, nullptr, 0);
    return starter.faultOf(child);
  }

  std::string whyNot(std::string_view script, mode_t mode = 0700) {
    replaceFile(directory + "/script", script, mode);
    return run({.executable = directory + "/script"}).value_or(Fault{}).reason;
  }

  std::string output() const { return readFile(directory + "/out"); }

  std::string directory = testing::TempDir() + "gangway-process-XXXXXX";
  Starter starter;
};

TEST_F(StarterTest, OutputAndErrorShareAFileThatIsEmptiedFirst) {
  replaceFile(directory + "/out", "stale\n");
  ProcessPlan plan = shell("echo $A; echo two >&2; echo three");
  plan.environment = {"A=one"};
  plan.error = plan.output;
  EXPECT_EQ(run(plan), std::nullopt);
  EXPECT_EQ(output(), "one\ntwo\nthree\n");
}

TEST_F(StarterTest, TheChildInheritsNoDescriptorAndNoIgnoredSignal) {
  const Descriptor leaky(::fcntl(STDIN_FILENO, F_DUPFD, 50));
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  run(shell("ls /proc/$$/fd/" + std::to_string(leaky.get()) + "; kill -PIPE $$; echo survived"));
  std::signal(SIGPIPE, before);
  EXPECT_EQ(output(), "");
}

TEST_F(StarterTest, TheChildHeedsEverySignalThatItsParentIgnores) {
  const auto before = std::signal(SIGUSR2, SIG_IGN);
  run(shell("echo started; kill -USR2 $$; echo survived"));
  std::signal(SIGUSR2, before);
  EXPECT_EQ(output(), "started\n");
}

TEST_F(StarterTest, AJobsPathsReachNoDescriptorOfTheParent) {
  replaceFile(directory + "/private", "of the daemon");
  const Descriptor own = openFile(directory + "/private", O_RDONLY);
  ProcessPlan plan = shell("cat");
  plan.input = "/proc/self/fd/" + std::to_string(own.get());
  EXPECT_EQ(run(plan).value_or(Fault{}).code, HoldCode::cannotOpenInput);
}

TEST_F(StarterTest, EachFailureNamesItsRemedy) {
  EXPECT_NE(whyNot("#!/bin/sh\r\necho\r\n").find("dos2unix"), std::string::npos);
  EXPECT_NE(whyNot("#!/no/python\n").find("interpreter /no/python"), std::string::npos);
  EXPECT_NE(whyNot("\xEF\xBB\xBF#!/bin/sh\n").find("byte order mark"), std::string::npos);
  EXPECT_NE(whyNot("echo hi\n").find("#!/bin/sh"), std::string::npos);
  EXPECT_NE(whyNot("#!/bin/sh\n", 0600).find("chmod +x"), std::string::npos);
  EXPECT_EQ(whyNot("#!/bin/sh\nexit 127\n"), "");
}

TEST_F(StarterTest, EachFailureHasHtcondorsHoldCode) {
  const auto codeWith = [&](std::string ProcessPlan::* path) {
    ProcessPlan plan = shell("true");
    plan.*path = directory + "/missing/file";
    return run(plan).value_or(Fault{HoldCode::none}).code;
  };
  EXPECT_EQ(codeWith(&ProcessPlan::executable), HoldCode::cannotStart);
  EXPECT_EQ(codeWith(&ProcessPlan::directory), HoldCode::cannotEnterDirectory);
  EXPECT_EQ(codeWith(&ProcessPlan::input), HoldCode::cannotOpenInput);
  EXPECT_EQ(codeWith(&ProcessPlan::error), HoldCode::cannotOpenOutput);
}

TEST_F(StarterTest, AFifoWithoutAReaderIsNotWaitedFor) {
  ASSERT_EQ(::mkfifo((directory + "/out").c_str(), 0600), 0);
  EXPECT_EQ(run(shell("true")).value_or(Fault{}).code, HoldCode::cannotOpenOutput);
}

TEST_F(StarterTest, ASubreaperEndsEvenADaemon) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  run(shell("setsid sleep 600 & echo $!"));
  const pid_t daemon = std::stoi(output());
  EXPECT_EQ(childrenOf(::getpid()), std::vector{daemon});
  killDescendants();
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  EXPECT_NE(::kill(daemon, 0), 0);
}

TEST(Environment, LaterEntriesWinAndSuggestionsYield) {
  Environment environment({"A=1", "junk", "A=x=y", "PMI_A=", "PMI_B=2", "PMIX=3"});
  environment.suggest("A", "no");
  environment.suggest("B", "yes");
  environment.eraseStartingWith("PMI_");
  EXPECT_EQ(environment.entries(), (std::vector<std::string>{"A=x=y", "B=yes", "PMIX=3"}));
}

}  // namespace
}  // namespace gangway
