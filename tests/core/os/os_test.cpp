#include <gtest/gtest.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <future>
#include <optional>

#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

class Files : public testing::Test {
 protected:
  Files() { EXPECT_NE(::mkdtemp(directory.data()), nullptr); }
  ~Files() override { removeTree(directory); }

  std::string directory = testing::TempDir() + "gangway-os-XXXXXX";
};

TEST_F(Files, StayWholeWhileTwoThreadsReplaceThem) {
  const std::string path = directory + "/file";
  const auto staysWhole = [&](const std::string& contents) {
    for (int round = 0; round < 100; ++round) {
      replaceFile(path, contents);
      if (const std::string found = readFile(path); found != "short" && found != "much longer") return false;
    }
    return true;
  };
  auto other = std::async(std::launch::async, staysWhole, "short");
  EXPECT_TRUE(staysWhole("much longer"));
  EXPECT_TRUE(other.get());
  EXPECT_EQ(namesIn(directory), std::vector<std::string>{"file"});
}

TEST_F(Files, LeaveNoDraftWhenTheyCannotBeReplaced) {
  makeDirectories(directory + "/taken");
  EXPECT_THROW(replaceFile(directory + "/taken", "text"), Error);
  EXPECT_EQ(namesIn(directory), std::vector<std::string>{"taken"});
}

TEST_F(Files, KeepASecretForItsOwnerAndOnRequestFromLaterWriters) {
  const std::string path = directory + "/secret";
  saveSecret(path, "first", /*keep=*/true);
  saveSecret(path, "second", /*keep=*/true);
  EXPECT_EQ(readFile(path), "first");
  saveSecret(path, "third");
  EXPECT_EQ(readFile(path), "third");
  struct stat facts{};
  ASSERT_EQ(::stat(path.c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777, 0600U);
  EXPECT_EQ(namesIn(directory), std::vector<std::string>{"secret"});
}

TEST_F(Files, ALogOutlivesARotationThatCannotOpenItsNewFile) {
  std::optional<LogFile> log(std::in_place, directory + "/logs/daemon.log");
  ASSERT_EQ(::rename((directory + "/logs").c_str(), (directory + "/moved").c_str()), 0);
  replaceFile(directory + "/logs", "no directory");
  log->write(Severity::info, "before");
  log->write(Severity::info, std::string(std::size_t{16} << 20, 'x'));
  log->write(Severity::info, "after");
  log.reset();
  EXPECT_TRUE(readFile(directory + "/moved/daemon.log").ends_with(" info: before\n"));
}

TEST(AwaitReady, IsNeitherCutShortNorProlongedBySignals) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  std::signal(SIGALRM, [](int /*signal*/) {});
  const itimerval often{{0, 2000}, {0, 2000}};
  const itimerval never{};
  ASSERT_EQ(::setitimer(ITIMER_REAL, &often, nullptr), 0);
  const Duration start = timeSinceBoot();
  EXPECT_FALSE(awaitReady(reader.get(), POLLIN, Duration(50)));
  EXPECT_GE(timeSinceBoot() - start, Duration(49));
  ::setitimer(ITIMER_REAL, &never, nullptr);

  ASSERT_TRUE(writeAll(writer.get(), "x"));
  EXPECT_TRUE(awaitReady(reader.get(), POLLIN, Duration::max()));
}

}  // namespace
}  // namespace gangway
