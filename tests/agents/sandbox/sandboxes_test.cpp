#include "agents/sandbox/sandboxes.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "core/os/files.hpp"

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

}  // namespace
}  // namespace gangway::agent
