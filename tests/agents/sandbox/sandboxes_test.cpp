#include "agents/sandbox/sandboxes.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "core/os/files.hpp"
#include "core/os/system.hpp"

namespace gangway::agent {
namespace {

TEST(Sandboxes, NoInputIsFetchedForAnAttemptThatIsStoppedWhileItsSandboxIsMade) {
  const Site site{.directory = testing::TempDir() + "sandboxes-" + std::to_string(::getpid())};
  Loop loop;
  int fetches = 0;
  const auto fetch = [&](const std::shared_ptr<Sandbox>&, const Staging::Done& done) {
    ++fetches;
    done(std::nullopt);
  };
  Sandboxes sandboxes(loop, site, {.wanted = [](const Sandbox&) { return true; }, .in = fetch});
  const auto order = std::make_shared<const wire::Start>(
      wire::Start{.attempt = {{ClusterId{4}, 2}, 1},
                  .parts = {{{{"Cmd", "\"prog\""}, {"Iwd", "\"/work\""}}, ""}},
                  .slots = {Slot{}}});

  sandboxes.prepare(order, [&](const std::optional<Fault>& /*fault*/) {
    EXPECT_EQ(fetches, 0);
    sandboxes.prepare(order, [&](const std::optional<Fault>& /*fault*/) { loop.stop(); });
  });
  sandboxes.abandon(order->attempt);
  loop.run();
  EXPECT_EQ(fetches, 1);
  removeTree(site.directory);
}

TEST(ExitRecords, CountOnlyWhileTheyAreFreshAndTheirSandboxCanBeTrusted) {
  const std::string directory = testing::TempDir() + "exits-" + std::to_string(::getpid());
  makeDirectories(directory + "/undelivered");
  const auto stored = [&](Duration age, const std::string& boot) {
    replaceFile(
        directory + "/undelivered/4.2.1",
        R"({"attempt":[4,2,1],"mpi":true,"interrupted":false,"usage":[1,2,3],"run_time":9,"leader":[0,0,7,5],)" +
            boot + R"("time":)" + std::to_string(unixMilliseconds(currentTime() - age)) + "}");
    return ExitRecords(directory).all().at(0);
  };
  const ExitRecords::Record synced = stored(std::chrono::days(6), "");
  EXPECT_TRUE(synced.valid);
  EXPECT_EQ(synced.end.leader, (Exit{0, Exit::Kind::exited, 7, 5}));
  EXPECT_FALSE(stored(std::chrono::days(8), "").valid);
  EXPECT_FALSE(stored({}, R"("boot":"before the power cut",)").valid);

  ExitRecords(directory).write(synced.end);
  const ExitRecords::Record rewritten = ExitRecords(directory).all().at(0);
  EXPECT_TRUE(rewritten.valid);
  EXPECT_EQ(rewritten.end, synced.end);
  removeTree(directory);
}

}  // namespace
}  // namespace gangway::agent
