// When a job counts as having begun to wait, which decides when it is overdue.
#include "negotiator/queue/admission_times.hpp"
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

Time waitingSince(ModelPool& pool, ClusterId cluster, ProcId proc = 0) {
  return pool.queue().policy().explain({cluster, proc}, pool.now()).value().since;
}

void editJob(ModelPool& pool, ClusterId cluster, const char* attribute, std::int64_t value) {
  classad::Ad change;
  change.set(attribute, value);
  pool.queue().lifeCycle().edit(pool.job(cluster), change, pool.now());
  pool.settle();
}

TEST(WaitingAge, SurvivesAnEditARestartAndTheSubmitHostsAbsence) {
  ModelPool pool(1);
  pool.submit(2);
  const Time submitted = pool.now();
  const ClusterId id = pool.submit(2, {{"ShouldTransferFiles", "\"YES\""}});
  pool.pass(10s);
  editJob(pool, id, "JobPrio", 1);
  EXPECT_EQ(waitingSince(pool, id), submitted);
  pool.restart();
  pool.pass(10s);
  EXPECT_EQ(waitingSince(pool, id), submitted);
  pool.submitHost().kill();
  pool.pass(10s);
  ASSERT_FALSE(pool.queue().whyKeptBack(pool.job(id), pool.now()).empty());
  pool.submitHost().start();
  pool.pass(10s);
  EXPECT_EQ(waitingSince(pool, id), submitted);
  EXPECT_EQ(waitingSince(pool, id, 1), submitted);
}

TEST(WaitingAge, BeginsAnewWithAReleaseAndAfterARun) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"RequestCpus", "2"}});
  pool.pass(10s);
  pool.queue().pauseStarts(true);
  const Time evicted = pool.now();
  pool.queue().lifeCycle().evict(pool.job(id), {{id, 0}, 0s, "test"}, evicted);
  pool.pass(10s);
  EXPECT_EQ(waitingSince(pool, id), evicted);
  pool.queue().lifeCycle().hold(pool.job(id), {}, pool.now());
  pool.pass(10s);
  pool.queue().lifeCycle().release(pool.job(id), "test", pool.now());
  EXPECT_EQ(waitingSince(pool, id), pool.now());
}

TEST(WaitingAge, SurvivesAMatchThatNeverGotToRun) {
  ModelPool pool(1);
  pool.queue().pauseStarts(true);
  const Time submitted = pool.now();
  const ClusterId id = pool.submit(1, {{"ShouldTransferFiles", "\"YES\""}});
  pool.pass(10s);
  pool.storage().stall(2s);
  pool.queue().pauseStarts(false);
  pool.settle();
  ASSERT_EQ(pool.status(id), JobStatus::running);
  pool.submitHost().kill();
  pool.pass(10s);
  ASSERT_TRUE(pool.job(id).state->waits());
  pool.restart();
  pool.queue().pauseStarts(true);
  pool.submitHost().start();
  pool.pass(10s);
  EXPECT_EQ(waitingSince(pool, id), submitted);
}

TEST(WaitingAge, OfADeferredJobCountsFromItsTimeAlsoAfterARestart) {
  ModelPool pool(1);
  pool.submit(2);
  const Time due = std::chrono::floor<std::chrono::seconds>(pool.now()) + 20s;
  const ClusterId id =
      pool.submit(1, {{"DeferralTime", std::to_string(unixSeconds(due))}, {"DeferralWindow", "3600"}});
  pool.pass(30s);
  EXPECT_EQ(waitingSince(pool, id), due);
  pool.restart();
  pool.pass(10s);
  EXPECT_EQ(waitingSince(pool, id), due);
}

TEST(WaitingAge, UnderMaxIdleCountsFromBeingLetThroughAlsoAfterARestart) {
  ModelPool pool(1);
  const Time submitted = pool.now();
  const ClusterId id = pool.submit(9, {{"RequestCpus", "2"}, {"JobMaterializeMaxIdle", "2"}});
  pool.pass(30s);
  const Time admitted = pool.now();
  pool.exitAll();
  pool.pass(10s);
  for (int restarts = 0; restarts < 2; ++restarts) {
    EXPECT_EQ(waitingSince(pool, id, 2), submitted);
    EXPECT_EQ(waitingSince(pool, id, 3), admitted);
    pool.restart();
    pool.pass(10s);
  }
}

TEST(WaitingAge, ALongSweepsTimesStaySmallAndGoWithTheCluster) {
  const ClusterId id{7};
  const auto timeOf = [](ProcId proc) { return Time(1'800'000'000s + 1min * proc); };
  AdmissionTimes times({});
  for (ProcId proc = 1; proc <= 1000; ++proc) times.mark({id, proc}, timeOf(proc));
  Changes changes;
  times.takeChanges(changes);
  const auto [key, text] = *changes.facts.begin();
  EXPECT_LT(text.value().size(), 2000U);
  const AdmissionTimes restored(Facts{{key, *text}});
  for (ProcId proc = 1; proc <= 1000; ++proc) {
    const Duration error = timeOf(proc) - restored.of({id, proc, 1}).front().second;
    EXPECT_TRUE(error >= 0s && error <= (timeOf(1000) - timeOf(proc)) / 4) << proc;
  }
  times.forget(id);
  times.takeChanges(changes = {});
  EXPECT_FALSE(changes.facts.at(key));
}

TEST(Estimates, FollowAnEditOfARunningJobsLimit) {
  ModelPool pool(1);
  const Time started = pool.now();
  const ClusterId first = pool.submit(1, {{"RequestCpus", "2"}, {"MaxRuntime", "60"}});
  pool.submit(1);
  pool.pass(10s);
  editJob(pool, first, "MaxRuntime", 600);
  EXPECT_EQ(pool.queue().policy().reservations().at(0).start, started + 600s);
}

}  // namespace
}  // namespace gangway
