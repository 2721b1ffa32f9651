#include "agents/submit_host/log_search.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;
using Finding = wire::LogFinding;
using testing::ElementsAre;

class LogSearch : public testing::Test {
 protected:
  ~LogSearch() override { removeTree(path); }

  std::string event(int type, int proc, const std::string& text, Duration age = {}) const {
    return fmt::format("{:03} (012.{:03}.000) {} {}\n...\n", type, proc, formatTime(now - age), text);
  }
  std::string exited(int proc, int code, Duration age = {}) const {
    return event(5, proc, fmt::format("Job terminated.\n\t(1) Normal termination (return value {})", code),
                 age);
  }
  std::vector<Finding> search() const {
    return searchLogs({1, {{"ana", path, jobs(0, 100), now - 1min}}}, {}).findings;
  }
  static JobRange jobs(ProcId first, std::uint32_t count = 1) { return {ClusterId{12}, first, count}; }

  const std::string path = fmt::format("{}log-search-{}", testing::TempDir(), ::getpid());
  const Time now = currentTime();
};

TEST_F(LogSearch, FindsEachKindOfEndHoweverTheLogWasSaved) {
  const std::string log = exited(0, 0) + exited(1, 0) + event(8, 1, std::string(100'000, 'x')) +
                          exited(2, 3) +
                          event(5, 3, "Job terminated.\n\t(0) Abnormal termination (signal 9)") +
                          event(9, 4, "Job was aborted.\n\tAbnormal termination (signal 2)") + exited(100, 0);
  for (const std::string& saved : {log, "\xef\xbb\xbf" + replaceAll(log, "\n", "\r\n\r\n")}) {
    replaceFile(path, saved);
    EXPECT_THAT(
        search(),
        ElementsAre(Finding{jobs(0, 2), Finding::Kind::exited, 0}, Finding{jobs(2), Finding::Kind::exited, 3},
                    Finding{jobs(3), Finding::Kind::signalled, 9}, Finding{jobs(4), Finding::Kind::removed}));
  }
}

TEST_F(LogSearch, TakesNoEndThatIsOldUndoneOrCutShort) {
  const std::string cut = exited(3, 0);
  replaceFile(path, exited(0, 0, 3h) + exited(1, 0) + event(0, 1, "Job submitted") +
                        event(1, 2, "Job executing") + event(15, 2, "Node 0 terminated.") +
                        cut.substr(0, cut.size() - 4));
  EXPECT_THAT(search(), ElementsAre(Finding{jobs(1, 2), Finding::Kind::unfinished}));
}

TEST_F(LogSearch, WaitsForNoPipeAndSaysWhatItCannotRead) {
  EXPECT_THAT(search(), ElementsAre());
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(search(), ElementsAre());
  removeTree(path);
  ASSERT_EQ(::symlink(path.c_str(), path.c_str()), 0);
  EXPECT_THAT(search(), ElementsAre(testing::Field(&Finding::kind, Finding::Kind::unreadable)));
}

}  // namespace
}  // namespace gangway
