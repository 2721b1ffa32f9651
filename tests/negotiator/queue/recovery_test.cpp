// One fault at a time. tests/simulation mixes them at random.
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

std::set<AttemptId> only(ClusterId id, std::uint32_t attempt) {
  return {{{id, 0}, attempt}};
}

TEST(Recovery, AStartThatWasStoredButNeverArrivedIsSentAgain) {
  ModelPool pool(1);
  pool.node("n1").uplink.connection()->sever();
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.restart();
  EXPECT_TRUE(pool.unconfirmed(id));
  EXPECT_TRUE(pool.running().empty());
  pool.pass(30s);
  EXPECT_EQ(pool.running(), only(id, 1));
  EXPECT_FALSE(pool.unconfirmed(id));
}

TEST(Recovery, AnEndThatWasNotStoredIsHeardAgain) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.storage().stall(1s);
  pool.exitAll(3);
  pool.restart();
  pool.pass(2s);
  EXPECT_EQ(pool.text(id, "ExitCode"), "3");
  EXPECT_EQ(pool.text(id, "NumJobStarts"), "1");
  EXPECT_TRUE(pool.node("n1").empty());
}

TEST(Recovery, ARepeatedSubmitQueuesOnceAlsoAfterARestart) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(3, {}, "token");
  pool.settle();
  pool.restart();
  EXPECT_EQ(pool.submit(3, {}, "token"), id);
  EXPECT_NE(pool.submit(3, {}, "other"), id);
}

TEST(Recovery, ALostNodesGangIsRequeuedWholeOnlyAfterItsLease) {
  ModelPool pool(3);
  const ClusterId id = pool.submitGang(2);
  pool.settle();
  pool.lastNodeOf(id).kill();
  pool.pass(65s);
  EXPECT_EQ(pool.running(), only(id, 1));
  pool.pass(2s);
  EXPECT_EQ(pool.running(), only(id, 2));
}

TEST(Recovery, AGangThatWasBeingStoppedIsNotStartedInPartByTheNextNegotiator) {
  ModelPool pool(2);
  pool.node("n1").preparation.delay = 1h;
  const ClusterId id = pool.submitGang(2, {{"ParallelShutdownPolicy", "\"WAIT_FOR_ALL\""}});
  pool.settle();
  // The lost node forgets the attempt, and the other is stopped, but the end is never stored.
  pool.node("n1").kill();
  pool.pass(65s);
  pool.storage().stall(5s);
  pool.pass(2s);
  pool.restart();
  pool.node("n1").preparation.delay = 0s;
  pool.node("n1").start();
  pool.pass(5s);
  EXPECT_EQ(pool.running(), only(id, 2));
}

TEST(Recovery, ASilentNodesJobIsUnconfirmedAndItGetsNoMore) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.node("n1").process.freeze(40s);
  pool.pass(21s);
  EXPECT_TRUE(pool.unconfirmed(id));
  const ClusterId next = pool.submit(1);
  pool.settle();
  EXPECT_EQ(pool.status(next), JobStatus::idle);
  pool.pass(20s);
  EXPECT_EQ(pool.running().size(), 2U);
  EXPECT_EQ(pool.text(id, "NumJobStarts"), "1");
}

TEST(Recovery, AJobIsUnconfirmedWhileItsKeeperIsSilent) {
  ModelPool pool(1);
  const ClusterId before = pool.submit(1);
  pool.pass(30s);
  EXPECT_FALSE(pool.unconfirmed(before));
  pool.node("n1").keeper.freeze(30s);
  const ClusterId meanwhile = pool.submit(1);
  pool.pass(15s);
  EXPECT_EQ(pool.running(), only(before, 1));
  EXPECT_TRUE(pool.unconfirmed(before));
  EXPECT_TRUE(pool.unconfirmed(meanwhile));
  pool.pass(16s);
  EXPECT_EQ(pool.running().size(), 2U);
  EXPECT_FALSE(pool.unconfirmed(before));
  EXPECT_FALSE(pool.unconfirmed(meanwhile));
}

TEST(Recovery, AJobIsUnconfirmedIfItsStartDoesNotReachANodeThatIsStillHeard) {
  ModelPool pool(1);
  pool.node("n1").uplink.connection()->sever();
  const ClusterId id = pool.submit(1);
  for (int second = 0; second < 21; ++second) {
    pool.queue().renew("n1", pool.now());
    EXPECT_FALSE(pool.unconfirmed(id) && second < 20) << second;
    pool.node("n1").process.freeze(1s);
    pool.pass(1s);
  }
  ASSERT_TRUE(pool.queue().nodeTable().at("n1").link);
  EXPECT_TRUE(pool.running().empty());
  EXPECT_TRUE(pool.unconfirmed(id));
}

TEST(Recovery, ALongPreparationIsConfirmedAndIsOrderedAgainAfterItsAgentsRestart) {
  ModelPool pool(1);
  simulation::Node& node = pool.node("n1");
  node.preparation.delay = 40s;
  const ClusterId id = pool.submit(1);
  pool.pass(30s);
  EXPECT_FALSE(pool.unconfirmed(id));
  node.preparation.delay = 0s;
  node.kill();
  node.start();
  pool.pass(1s);
  EXPECT_EQ(pool.running(), only(id, 1));
}

TEST(Recovery, ARebootedNodesJobIsRequeuedAtOnce) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.node("n1").cutPower();
  pool.node("n1").start();
  pool.settle();
  EXPECT_EQ(pool.running(), only(id, 2));
}

TEST(Recovery, ARemovalReachesANodeThatWasAway) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.node("n1").kill();
  pool.queue().lifeCycle().remove(pool.job(id), "test", pool.now());
  pool.settle();
  pool.restart();
  pool.node("n1").start();
  pool.settle();
  EXPECT_TRUE(pool.running().empty());
  EXPECT_EQ(pool.ended().at({id, 0}).state->status, JobStatus::removed);
}

TEST(Recovery, AnOutageOfAWholeLeaseCostsNoJob) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.pass(10'999ms);
  pool.negotiator().crash(false);
  pool.pass(60s);
  pool.negotiator().start();
  pool.pass(100s);
  EXPECT_EQ(pool.running(), only(id, 1));
}

TEST(Recovery, AShorterLeaseWaitsOutTheLongerOneAlsoOverTwoRestarts) {
  ModelPool pool(2);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.lastNodeOf(id).kill();
  pool.negotiator().config.jobLease = 5s;
  pool.restart();
  pool.pass(1s);
  pool.restart();
  pool.pass(60s);
  EXPECT_EQ(pool.running(), only(id, 1));
  pool.pass(7s);
  EXPECT_EQ(pool.running(), only(id, 2));
  pool.pass(5s);
  EXPECT_EQ(pool.storage().stored().counters.lease, 5s);
}

TEST(Recovery, AnAgentJoinsAndKeepsItsLeaseWhileTheStoreStalls) {
  ModelPool pool(1);
  const ClusterId running = pool.submit(1);
  pool.settle();
  pool.storage().stall(200s);
  const ClusterId unstored = pool.submit(1);
  pool.pass(2s);
  EXPECT_TRUE(pool.unconfirmed(unstored));
  EXPECT_FALSE(pool.unconfirmed(running));
  pool.node("n1").kill();
  pool.node("n1").start();
  pool.pass(190s);
  EXPECT_EQ(pool.running(), only(running, 1));
  pool.pass(10s);
  EXPECT_EQ(pool.running().size(), 2U);
}

TEST(Recovery, ALoneNegotiatorThatStartsOnAStalledStoreCostsNoJob) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.negotiator().crash(false);
  // It loads the store, and its first commit waits.
  pool.negotiator().start();
  pool.storage().stall(200s);
  pool.pass(190s);
  EXPECT_EQ(pool.running(), only(id, 1));
}

TEST(Recovery, ALongerLeaseOrAnEpochThatFencesIsStoredBeforeAnyWelcome) {
  const auto welcomes = [](Duration lease, bool alone) {
    const Time now(1'700'000'000s);
    Queue queue({.jobLease = lease}, {.counters = {.epoch = 5, .lease = 60s}}, now);
    queue.takeEffects(now);
    queue.join({.name = "login"}, LinkId{1}, now);
    return queue.takeWelcomes(alone).size();
  };
  EXPECT_EQ(welcomes(60s, true), 1U);
  EXPECT_EQ(welcomes(61s, true), 0U);
  EXPECT_EQ(welcomes(60s, false), 0U);
}

TEST(Recovery, WhatWasBeingPreparedWhenTheLeaseRanOutNeverStarts) {
  ModelPool pool(2);
  pool.node("n1").preparation.delay = 100s;
  pool.node("n2").kill();
  pool.settle();
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.node("n2").start();
  pool.node("n1").process.freeze(80s);
  pool.pass(79s);
  EXPECT_EQ(pool.running(), only(id, 2));
  // The new lease comes at once, and the order to stop only after the stall.
  pool.storage().stall(60s);
  pool.pass(70s);
  EXPECT_EQ(pool.running(), only(id, 2));
  EXPECT_TRUE(pool.node("n1").empty());
}

}  // namespace
}  // namespace gangway
