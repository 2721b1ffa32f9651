#include <gtest/gtest.h>

#include <optional>
#include <vector>

#include "core/transport/network.hpp"
#include "core/transport/socket.hpp"

namespace gangway {
namespace {

TEST(Listener, TakesWaitingCallersInOneTurnAndStopsWhenDestroyed) {
  Loop loop;
  Descriptor listening = listenOn("127.0.0.1:0");
  const std::string address = "127.0.0.1:" + std::to_string(ownEnd(listening.get()).port);
  std::vector<Descriptor> callers(10);
  for (Descriptor& caller : callers) caller = dial(address, std::chrono::seconds(90));

  int accepted = 0;
  std::optional<Listener> listener;
  listener.emplace(loop, std::move(listening), [&](Descriptor /*socket*/) {
    loop.stop();
    if (++accepted == 6) listener.reset();
  });
  loop.run();
  EXPECT_EQ(accepted, 6);
}

}  // namespace
}  // namespace gangway
