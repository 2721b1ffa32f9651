#include "agents/protocol/lease.hpp"

#include <gtest/gtest.h>

namespace gangway::agent {
namespace {

using namespace std::chrono_literals;
using Action = Lease::Action;

constexpr wire::Welcome fiveMinutes{.epoch = 7, .lease = 300s, .heartbeat = 1s};

// Does each action, with no answer, and gives the time at which the negotiator is left.
Duration leftAt(Lease& lease) {
  for (Duration now = lease.nextAction();; now = lease.nextAction()) {
    if (lease.action(now) == Action::leave) return now;
  }
}

TEST(Lease, ItRunsFromTheRequestAndNotFromTheAnswer) {
  Lease lease(0, false);
  lease.greeted(10s);
  ASSERT_TRUE(lease.welcome(fiveMinutes, 25s));
  EXPECT_EQ(lease.until(), 310s);
  EXPECT_EQ(lease.action(25s), Action::renew);
  ASSERT_TRUE(lease.admit(wire::Renewal{25s}));
  EXPECT_EQ(lease.until(), 325s);
}

TEST(Lease, ADeposedLeaderGrantsNothingAndIsNotObeyed) {
  Lease lease(8, true);
  lease.greeted(10s);
  EXPECT_FALSE(lease.welcome(fiveMinutes, 10s));
  EXPECT_FALSE(lease.admit(wire::Renewal{11s}));
  EXPECT_FALSE(lease.admit(wire::Stop{}));
  EXPECT_EQ(lease.until(), 0s);
  EXPECT_EQ(lease.epoch(), 8U);
}

TEST(Lease, ASilentLeaderIsLeftSoonerIfThereIsAStandby) {
  for (const auto& [standby, expected] : {std::pair{true, 4s}, {false, 31s}}) {
    Lease lease(0, standby);
    lease.greeted(0s);
    ASSERT_TRUE(lease.welcome(fiveMinutes, 0s));
    EXPECT_EQ(leftAt(lease), expected);
  }
}

TEST(Lease, ConnectionsAreTriedEverMoreOftenAsItNearsItsEnd) {
  Lease lease(0, false);
  lease.greeted(0s);
  ASSERT_TRUE(lease.welcome(fiveMinutes, 0s));
  Duration lastTry{};
  for (Duration now = leftAt(lease); now < lease.until(); now = leftAt(lease)) lease.greeted(lastTry = now);
  EXPECT_GE(lastTry, 299s);
}

TEST(Lease, OnceItHasEndedANegotiatorThatReturnsIsFoundWithinAnother) {
  Lease lease(0, false);
  EXPECT_EQ(lease.hurried(30s, 0s), 30s);
  lease.greeted(0s);
  ASSERT_TRUE(lease.welcome({.epoch = 7, .lease = 10s, .heartbeat = 1s}, 0s));
  EXPECT_EQ(lease.hurried(30s, 24h), 5s);
}

}  // namespace
}  // namespace gangway::agent
