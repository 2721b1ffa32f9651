// Event logs on real files, with failures, restarts of the agent, and limits small enough to reach.
#include "agents/submit_host/event_logs.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <random>
#include <semaphore>
#include <thread>

#include "core/os/files.hpp"
#include "core/os/system.hpp"

namespace gangway {
namespace {

class Logs : public testing::Test {
 protected:
  // The loop stands still while the test's thread runs, so that the two never race.
  Logs() : thread_([this] { loop.run(); }) {
    makeDirectories(root);
    pauseLoop();
  }
  ~Logs() override {
    logs.reset();
    loop.stop();
    resumed_.release();
    thread_.join();
    removeTree(root);
  }

  void startAgent() {
    logs.reset();
    logs.emplace(loop, root, OwnerRules{}, [this](std::uint64_t event) { acknowledged = event; }, limits);
  }

  wire::LogEvent event(std::uint64_t number, const std::string& log, std::uint32_t jobs = 1) const {
    return {.number = number,
            .path = root + "/" + log,
            .jobs = {ClusterId{7}, 0, jobs},
            .text = fmt::format("event {}\n", number),
            .owner = "ana"};
  }

  static std::string entriesOf(const wire::LogEvent& event) {
    std::string text;
    for (ProcId proc = 0; proc < event.jobs.count; ++proc)
      text += fmt::format("000 (007.{:03}.000) {} {}...\n", proc, formatTime(event.time), event.text);
    return text;
  }

  std::string contents(const std::string& log) const {
    return std::filesystem::exists(root + "/" + log) ? readFile(root + "/" + log) : "";
  }

  void runOnce() {
    resumed_.release();
    pauseLoop();
  }
  void runUntil(const std::function<bool()>& holds) {
    const Duration deadline = timeSinceBoot() + std::chrono::seconds(60);
    while (!holds() && timeSinceBoot() < deadline) runOnce();
    ASSERT_TRUE(holds());
  }
  void catchUp() {
    runUntil([&] { return logs->behind("ana").empty(); });
  }

  const std::string root = fmt::format("{}event-logs-{:x}", testing::TempDir(), randomNumber());
  EventLogLimits limits{.tick = Duration(2)};
  std::uint64_t acknowledged = 0;
  Loop loop;
  std::optional<EventLogs> logs;

 private:
  void pauseLoop() {
    loop.post([this] {
      paused_.release();
      resumed_.acquire();
    });
    paused_.acquire();
  }

  std::binary_semaphore paused_{0};
  std::binary_semaphore resumed_{0};
  std::thread thread_;
};

TEST_F(Logs, OneThatFailsHoldsUpNeitherOthersNorTheNegotiatorAndCatchesUpAfterARestart) {
  startAgent();
  for (const auto& each : {event(1, "away/log"), event(2, "log"), event(3, "away/log", 2)}) logs->add(each);
  std::optional<std::string> problem;
  logs->whenWritten({ClusterId{7}}, [&](const std::string& cause) { problem = cause; });
  runUntil([&] { return problem && acknowledged == 3; });
  EXPECT_NE(problem->find("away/log"), std::string::npos);
  EXPECT_EQ(contents("log"), entriesOf(event(2, "log")));

  startAgent();
  logs->add(event(2, "log"));
  makeDirectories(root + "/away");
  catchUp();
  EXPECT_EQ(contents("away/log"), entriesOf(event(1, "")) + entriesOf(event(3, "", 2)));
  EXPECT_EQ(contents("log"), entriesOf(event(2, "log")));
}

TEST_F(Logs, AnAppendThatWasCutShortAnywhereIsCompleted) {
  const std::string earlier = "what was there\n";
  const std::string entries = entriesOf(event(1, "log", 2));
  for (std::size_t cut = 0; cut <= entries.size(); ++cut) {
    logs.reset();
    EventBacklog crashed("");
    crashed.add(event(1, "log", 2));
    crashed.begin({"ana", root + "/log"}, {std::ssize(earlier), 2});
    replaceFile(root + "/event-journal", crashed.takeRecords() + R"({"finish", "an)");
    replaceFile(root + "/log", earlier + entries.substr(0, cut));
    startAgent();
    catchUp();
    EXPECT_EQ(contents("log"), earlier + entries) << cut;
  }
}

TEST_F(Logs, EveryEntryIsWrittenOnceAndInOrderThroughRestartsAtAnyMoment) {
  std::mt19937 random(1);
  std::vector<wire::LogEvent> sent;
  std::map<std::string, std::string> expected;
  startAgent();
  for (std::uint64_t number = 1; number <= 150; ++number) {
    // A name need not be UTF-8.
    const std::string log = fmt::format("\xe9\"{}", random() % 3);
    sent.push_back(event(number, log, random() % 20 == 0 ? 3000 : 1));
    expected[log] += entriesOf(sent.back());
    logs->add(sent.back());
    for (auto rounds = random() % 30; rounds > 0; --rounds) runOnce();
    if (random() % 5 != 0) continue;
    startAgent();
    for (const wire::LogEvent& again : sent) {
      if (again.number > acknowledged) logs->add(again);
    }
  }
  catchUp();
  for (const auto& [log, text] : expected) EXPECT_TRUE(contents(log) == text) << log;
}

TEST_F(Logs, BeyondAUsersLimitTheLogThatIsStuckLongestIsGivenUpWithANotice) {
  limits.bytesPerUser = 4000;
  startAgent();
  std::uint64_t number = 0;
  while (number < 9) logs->add(event(++number, "away/a"));
  runUntil([&] { return !logs->behind("ana").front().problem.empty(); });
  while (number < 15) logs->add(event(++number, "away/b"));
  runUntil([&] { return logs->behind("ana").front().events == 1; });
  EXPECT_EQ(logs->behind("ana").back().events, 6U);
  makeDirectories(root + "/away");
  catchUp();
  EXPECT_TRUE(contents("away/a").starts_with("008 (007.000.000)"));
  EXPECT_TRUE(contents("away/b").starts_with(entriesOf(event(10, ""))));
}

TEST_F(Logs, OneThatNeverReturnsIsGivenUp) {
  limits.longestOutage = Duration(20);
  startAgent();
  logs->add(event(1, "deleted/log"));
  ASSERT_EQ(logs->behind("ana").size(), 1U);
  catchUp();
  EXPECT_EQ(contents("deleted/log"), "");
}

TEST_F(Logs, TheMarkOfAnEarlierReleaseStillCounts) {
  replaceFile(root + "/last-event", fmt::format("{:20}", 5));
  startAgent();
  logs->add(event(5, "log"));
  logs->add(event(6, "log"));
  catchUp();
  EXPECT_EQ(contents("log"), entriesOf(event(6, "")));
}

TEST_F(Logs, WithoutItsJournalTheAgentWritesLogsButAcknowledgesOnlyWhatIsInThem) {
  startAgent();
  logs->add(event(1, "log"));
  runUntil([&] { return acknowledged == 1 && logs->behind("ana").empty(); });
  ASSERT_EQ(::unlink((root + "/event-journal").c_str()), 0);
  for (const auto& each : {event(2, "log"), event(3, "away/log"), event(4, "log")}) logs->add(each);
  runUntil([&] { return contents("log").ends_with(entriesOf(event(4, ""))) && acknowledged >= 2; });
  EXPECT_EQ(acknowledged, 2U);
}

}  // namespace
}  // namespace gangway
