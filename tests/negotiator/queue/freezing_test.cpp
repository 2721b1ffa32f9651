// What a lease's end costs, and what time limits count. The lease is 60 s: a node freezes after 63 s, and is
// given up after 66 s.
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

std::set<AttemptId> attemptOf(ClusterId id, std::uint32_t number) {
  return {{{id, 0}, number}};
}

double secondsIn(ModelPool& pool, ClusterId id, const char* attribute) {
  return pool.job(id).ad().get(attribute).number().value_or(-1);
}

TEST(Freezing, ADayWithoutANegotiatorCostsNoWorkAndCountsAgainstNoLimit) {
  for (const bool onlyStopped : {false, true}) {
    ModelPool pool(2);
    const AdText limits{
        {"MaxRuntime", "200"},
        {"AllowedJobDuration", "200"},
        {"PeriodicRemove", "RemoteWallClockTime > 200 || time() - JobCurrentStartDate > 200"}};
    const ClusterId single = pool.submit(1, limits);
    const ClusterId gang = pool.submitGang(2, limits);
    pool.pass(10s);
    onlyStopped ? pool.negotiator().process.freeze(24h) : pool.negotiator().crash(true);
    pool.pass(64s);
    EXPECT_TRUE(pool.running().empty());
    pool.pass(24h - 64s);
    if (!onlyStopped) pool.negotiator().start();
    pool.pass(60s);
    EXPECT_EQ(pool.running().size(), 2U);
    pool.exitAll();
    for (const ClusterId id : {single, gang}) {
      EXPECT_EQ(pool.status(id), JobStatus::completed);
      EXPECT_EQ(pool.text(id, "NumJobStarts"), "1");
      EXPECT_LT(secondsIn(pool, id, "RunSeconds"), 134);
      EXPECT_LT(secondsIn(pool, id, "RemoteWallClockTime"), 134);
      EXPECT_NEAR(secondsIn(pool, id, "RunSeconds") + secondsIn(pool, id, "FrozenSeconds"), 86'470, 1);
    }
  }
}

TEST(Freezing, ALimitStillCountsTheTimeBeforeAndAfter) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"MaxRuntime", "100"}});
  pool.settle();
  pool.negotiator().crash(false);
  pool.pass(10min);
  pool.negotiator().start();
  pool.pass(36s);
  EXPECT_EQ(pool.status(id), JobStatus::running);
  pool.pass(4s);
  EXPECT_EQ(pool.status(id), JobStatus::held);
}

TEST(Freezing, AfterARestartOnlyTheJobsDurationCountsItsInputTransfer) {
  ModelPool pool(1);
  pool.node("n1").preparation.delay = 50s;
  const ClusterId run = pool.submit(1, {{"MaxRuntime", "30"}});
  const ClusterId whole = pool.submit(1, {{"AllowedJobDuration", "65"}});
  pool.pass(60s);
  pool.restart();
  pool.node("n1").kill();
  pool.node("n1").start();
  pool.pass(4s);
  EXPECT_EQ(pool.status(whole), JobStatus::running);
  pool.pass(15s);
  EXPECT_EQ(pool.status(whole), JobStatus::held);
  EXPECT_EQ(pool.status(run), JobStatus::running);
  pool.pass(2s);
  EXPECT_EQ(pool.status(run), JobStatus::held);
}

TEST(Freezing, AGangIsThawedOnlyOnceAllItsNodesAreBack) {
  ModelPool pool(2);
  const ClusterId id = pool.submitGang(2);
  pool.settle();
  pool.negotiator().crash(false);
  pool.node("n2").kill();
  pool.pass(5min);
  pool.negotiator().start();
  pool.pass(50s);
  EXPECT_TRUE(pool.running().empty());
  EXPECT_TRUE(pool.unconfirmed(id));
  pool.node("n2").start();
  pool.settle();
  EXPECT_EQ(pool.running(), attemptOf(id, 1));
  EXPECT_FALSE(pool.unconfirmed(id));
}

TEST(Freezing, WhatHasBeenRequeuedIsKilledUnthawed) {
  ModelPool pool(2);
  const ClusterId id = pool.submit(1);
  pool.settle();
  simulation::Node& lost = pool.lastNodeOf(id);
  lost.kill();
  pool.pass(70s);
  EXPECT_FALSE(lost.empty());
  lost.start();
  pool.settle();
  EXPECT_TRUE(lost.empty());
  EXPECT_EQ(pool.running(), attemptOf(id, 2));
}

TEST(Freezing, WhileNoNodeIsHeardNoneIsGivenUpButAJobCanBeRemoved) {
  ModelPool pool(2);
  const ClusterId kept = pool.submit(1, {{"RequestCpus", "2"}});
  const ClusterId removed = pool.submit(1, {{"RequestCpus", "2"}});
  pool.settle();
  simulation::Node& other = pool.lastNodeOf(removed);
  pool.node("n1").kill();
  pool.node("n2").kill();
  pool.pass(1h);
  pool.queue().lifeCycle().remove(pool.job(removed), "test", pool.now());
  pool.settle();
  EXPECT_TRUE(pool.ended().contains({removed, 0}));
  // The first to come back starts a whole lease for the rest.
  other.start();
  pool.pass(65s);
  EXPECT_TRUE(pool.running().empty());
  pool.pass(2s);
  EXPECT_EQ(pool.running(), attemptOf(kept, 2));
}

TEST(Freezing, NothingIsThawedWhileARestoredStoreMayLackItsSuccessor) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.negotiator().crash(false);
  pool.pass(5min);
  pool.restart();
  pool.queue().pauseStarts(true);
  pool.pass(10s);
  EXPECT_TRUE(pool.running().empty());
  pool.queue().pauseStarts(false);
  pool.settle();
  EXPECT_EQ(pool.running(), attemptOf(id, 1));
}

}  // namespace
}  // namespace gangway
