#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

TEST(LifeCycle, AHugeClusterIsStoredAndRemovedAsAFewSpans) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(150'000);
  pool.settle();
  const auto spans = pool.queue().jobs().within({id, 0, 150'000});
  ASSERT_EQ(spans.size(), 3U);
  pool.queue().lifeCycle().remove(spans.back(), "test", pool.now());
  const Changes changes = pool.queue().takeEffects(pool.now()).changes;
  ASSERT_EQ(changes.ended.size(), 1U);
  EXPECT_EQ(changes.ended.front().range.count, 149'998U);
}

TEST(LifeCycle, AGangStartsNowhereUntilItIsPreparedEverywhere) {
  ModelPool pool(2);
  pool.node("n2").preparation = {2s, Fault{HoldCode::cannotEnterDirectory, 2, "no such directory"}};
  const ClusterId id = pool.submitGang(2);
  pool.pass(1s);
  EXPECT_TRUE(pool.node("n1").keeper.runs({{id, 0}, 1}));
  EXPECT_TRUE(pool.running().empty());

  pool.pass(1s);
  EXPECT_EQ(pool.text(id, "HoldReason"), "\"on n2: no such directory\"");
  EXPECT_EQ(pool.text(id, "NumJobStarts"), "0");
  EXPECT_TRUE(pool.node("n1").empty());
  EXPECT_TRUE(heldForGood(pool.job(id)));
}

TEST(LifeCycle, AJobReleasedWhileItIsBeingStoppedWaitsForThat) {
  ModelPool pool(2);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.queue().lifeCycle().hold(pool.job(id), {}, pool.now());
  pool.queue().lifeCycle().release(pool.job(id), "", pool.now());
  pool.lastNodeOf(id).keeper.freeze(2s);
  pool.pass(1s);
  EXPECT_EQ(pool.job(id).state->attempt->number, 1U);
  pool.pass(1s);
  EXPECT_EQ(pool.running(), (std::set<AttemptId>{{{id, 0}, 2}}));
}

TEST(LifeCycle, AJobThatOnePassMatchesAndEvictsIsStopped) {
  ModelPool pool(1);
  PoolConfig config = pool.negotiator().config;
  config.scheduling = {.overdueAfter = 0s, .evict = true};
  config.users["favoured"].factor = 0.01;
  pool.queue().reconfigure(config, pool.now());
  const ClusterId overdue = pool.submit(1, {{"RequestCpus", "2"}});
  const ClusterId favoured = pool.submit(1, {{"RequestCpus", "2"}, {"AcctGroupUser", "\"favoured\""}});
  pool.pass(5s);
  EXPECT_EQ(pool.status(overdue), JobStatus::idle);
  EXPECT_EQ(pool.status(favoured), JobStatus::running);
}

TEST(LifeCycle, EditsCannotMakeAGangTooLargeToSend) {
  Cluster gang = simulation::gangJob(1, {});
  gang.rows = 100;
  const auto attribute = [](const char* name) {
    classad::Ad ad;
    ad.set(name, std::string(std::size_t{200} << 10, 'x'));
    return ad;
  };
  Span job{std::make_shared<Cluster>(gang), {gang.id, 0, 1}, std::make_shared<JobState>()};
  EXPECT_TRUE(editFits(job, attribute("One")));
  job.state = std::make_shared<JobState>(edited(*job.state, attribute("One")));
  EXPECT_TRUE(editFits(job, attribute("One")));
  EXPECT_FALSE(editFits(job, attribute("Another")));
}

TEST(LifeCycle, ASubmitCannotForgeWhatTheQueueKeeps) {
  ModelPool pool(0);
  const ClusterId id = pool.submit(1, {{"owner", "\"other\""}, {"ExitCode", "0"}, {"JobStatus", "4"}});
  EXPECT_EQ(pool.text(id, "Owner"), "\"user\"");
  EXPECT_EQ(pool.text(id, "ExitCode"), "undefined");
  EXPECT_EQ(pool.status(id), JobStatus::idle);
}

TEST(JobRules, OnExitRemoveRetriesAndEachTryIsLogged) {
  ModelPool pool(1);
  const ClusterId id =
      pool.submit(1, {{"OnExitRemove", "NumJobCompletions > 1 || ExitCode =?= 0"}, {"UserLog", "\"log\""}});
  pool.settle();
  pool.exitAll(1);
  EXPECT_EQ(pool.status(id), JobStatus::running);
  pool.exitAll(2);
  EXPECT_EQ(pool.status(id), JobStatus::completed);
  EXPECT_EQ(pool.text(id, "ExitCode"), "2");
  EXPECT_EQ(pool.events(), (std::vector{0, 1, 4, 1, 5}));
}

TEST(JobRules, OnExitHoldHoldsAndPeriodicReleaseReleasesInTime) {
  ModelPool pool(1);
  const ClusterId id =
      pool.submit(1, {{"OnExitHold", "ExitCode != 0"},
                      {"OnExitHoldReason", "strcat(\"status \", ExitCode)"},
                      {"PeriodicRelease", "NumJobStarts < 2 && time() - EnteredCurrentStatus > 20"}});
  pool.settle();
  pool.exitAll(7);
  pool.pass(20s);
  EXPECT_EQ(pool.text(id, "HoldReason"), "\"status 7\"");
  EXPECT_FALSE(heldForGood(pool.job(id)));
  pool.pass(4s);
  EXPECT_EQ(pool.status(id), JobStatus::running);
  pool.exitAll(7);
  EXPECT_TRUE(heldForGood(pool.job(id)));
}

TEST(JobRules, PeriodicReleaseLeavesAPersonsHold) {
  ModelPool pool(0);
  const ClusterId id = pool.submit(1, {{"PeriodicRelease", "true"}});
  pool.queue().lifeCycle().hold(pool.job(id), {}, pool.now());
  pool.pass(10s);
  EXPECT_EQ(pool.status(id), JobStatus::held);
}

TEST(JobRules, APeriodicExpressionCanPickSomeJobsOfASpan) {
  ModelPool pool(0);
  const ClusterId id =
      pool.submit(6, {{"Odd", "ProcId % 2 == 1"}, {"PeriodicRemove", "Odd && time() - QDate > 5"}});
  pool.pass(4s);
  EXPECT_TRUE(pool.ended().empty());
  pool.pass(4s);
  for (ProcId proc = 0; proc < 6; ++proc)
    EXPECT_EQ(pool.status(id, proc) == JobStatus::removed, proc % 2 == 1);
}

TEST(JobRules, IdleJobsCostNothingForARuleAboutRunningOnes) {
  ModelPool pool(1);
  const ClusterId id =
      pool.submit(1000, {{"PeriodicHold", "JobStatus == 2 && RemoteWallClockTime > 10 + ProcId"}});
  pool.settle();
  EXPECT_FALSE(periodicNeed(*pool.queue().jobs().from({id, 2}), pool.now()).any);
  pool.pass(13s);
  EXPECT_EQ(pool.status(id), JobStatus::held);
}

TEST(JobRules, ATimeLimitHoldsAJobButNotOneThatEndedUnheard) {
  ModelPool pool(2);
  const ClusterId slow = pool.submit(1, {{"AllowedExecuteDuration", "10"}, {"RequestCpus", "2"}});
  const ClusterId unheard = pool.submit(1, {{"MaxRuntime", "10"}, {"RequestCpus", "2"}});
  pool.settle();
  simulation::Node& node = pool.lastNodeOf(unheard);
  node.kill();
  node.keeper.exitAll(0, {});
  pool.pass(9s);
  EXPECT_EQ(pool.status(slow), JobStatus::running);
  pool.pass(5s);
  node.start();
  pool.settle();
  EXPECT_EQ(pool.text(slow, "HoldReasonCode"), "47");
  EXPECT_EQ(pool.status(unheard), JobStatus::completed);
}

TEST(JobRules, AJobThatFailedOverItsMemoryIsTriedWithMore) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"RequestMemory", "100"}, {"RetryRequestMemory", "{200, 400}"}});
  pool.settle();
  for (const char* expected : {"200", "400", "400"}) {
    pool.exitAll(1, {.peakMemory = {500}});
    EXPECT_EQ(pool.text(id, "RequestMemory"), expected);
  }
  EXPECT_EQ(pool.status(id), JobStatus::completed);
}

TEST(Eligibility, ADeferredJobStartsAtItsTimeOrIsHeldIfItCannot) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(2, {{"DeferralTime", "time() + 30"}, {"RequestCpus", "2"}});
  pool.pass(29s);
  EXPECT_TRUE(pool.running().empty());
  pool.pass(1s);
  EXPECT_EQ(pool.status(id, 0), JobStatus::running);
  pool.pass(10s);
  pool.exitAll();
  EXPECT_EQ(pool.job(id, 1).ad().get("HoldReasonCode").integer(), 20);
}

TEST(Eligibility, MaxMaterializeBoundsTheRunningJobsAndMaxIdleDoesNot) {
  ModelPool pool(3);
  pool.submit(5, {{"JobMaterializeLimit", "2"}});
  pool.settle();
  for (const std::size_t expected : {2U, 2U, 1U, 0U}) {
    EXPECT_EQ(pool.running().size(), expected);
    pool.exitAll();
  }
  pool.submit(5, {{"JobMaterializeMaxIdle", "1"}});
  pool.settle();
  EXPECT_EQ(pool.running().size(), 5U);
}

}  // namespace
}  // namespace gangway
