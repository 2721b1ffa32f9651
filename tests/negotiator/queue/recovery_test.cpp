#include <random>

#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

TEST(Recovery, AStartThatWasStoredButNeverSentIsSentAgain) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.commit(false);
  pool.restart();
  EXPECT_TRUE(pool.queue->jobAd(pool.job(id)).get("Unconfirmed").isTrue());
  pool.connect("n1");
  pool.settle();
  EXPECT_EQ(pool.running(), (std::set<AttemptId>{{{id, 0}, 1}}));
}

TEST(Recovery, AnEndThatWasNotStoredIsHeardAgain) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.exitOn("n1", 3);
  pool.report("n1");
  pool.restart();
  pool.connect("n1");
  pool.settle();
  EXPECT_EQ(pool.text(id, "ExitCode"), "3");
  EXPECT_EQ(pool.text(id, "NumJobStarts"), "1");
  EXPECT_TRUE(pool.nodes["n1"].attempts.empty());
}

TEST(Recovery, ARepeatedSubmitQueuesOnceAlsoAfterARestart) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(3, {}, "token");
  pool.commit();
  pool.restart();
  EXPECT_EQ(pool.submit(3, {}, "token"), id);
  EXPECT_NE(pool.submit(3, {}, "other"), id);
}

TEST(Recovery, ALostNodesGangIsRequeuedWholeOnlyAfterItsLease) {
  ModelPool pool(3);
  const ClusterId id = pool.submitGang(2);
  pool.settle();
  pool.cut(pool.job(id).state->attempt->placement.back().node);
  pool.pass(60s);
  EXPECT_EQ(pool.job(id).state->attempt->number, 1U);
  pool.pass(10s);
  EXPECT_EQ(pool.running(), (std::set<AttemptId>{{{id, 0}, 2}}));
}

TEST(Recovery, ARebootedNodesJobIsRequeuedAtOnce) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.reboot("n1");
  pool.connect("n1");
  pool.settle();
  EXPECT_EQ(pool.running(), (std::set<AttemptId>{{{id, 0}, 2}}));
}

TEST(Recovery, ARemovalReachesANodeThatWasAway) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1);
  pool.settle();
  pool.cut("n1");
  pool.queue->lifeCycle().remove(pool.job(id), "test", pool.now);
  pool.commit();
  pool.restart();
  pool.connect("n1");
  pool.settle();
  EXPECT_TRUE(pool.running().empty());
  EXPECT_EQ(pool.ended.at({id, 0}).state->status, JobStatus::removed);
}

void disturb(ModelPool& pool, std::mt19937& random) {
  const std::string node = "n" + std::to_string(1 + random() % 3);
  const auto dice = random() % 100;
  if (dice < 30) return void(pool.obey(node));
  if (dice < 50) return void(pool.report(node));
  if (dice < 70) return pool.commit();
  if (dice < 80) return pool.connect(node);
  if (dice < 87) return pool.exitOn(node);
  if (dice < 91) return pool.tick(std::chrono::seconds(random() % 50));
  if (dice < 94) return pool.cut(node);
  if (dice < 95) return pool.reboot(node);
  if (dice < 97) {
    if (dice == 95) pool.commit(false);
    return pool.restart();
  }
  const auto job = pool.queue->jobs().from({ClusterId{static_cast<std::uint32_t>(random() % 5)}, 0});
  if (!job) return;
  LifeCycle& life = pool.queue->lifeCycle();
  job->state->status == JobStatus::held ? life.release(*job, "", pool.now) : life.hold(*job, {}, pool.now);
}

// The model itself fails a test on a second end of a job, and on a second start of an attempt.
TEST(Recovery, UnderAnyFaultsEveryJobEndsOnceAndNeverRunsTwiceAtOnce) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    ModelPool pool(3);
    pool.submitGang(2);
    pool.submit(8);
    pool.submitGang(3, {{"ParallelShutdownPolicy", "\"WAIT_FOR_ALL\""}});
    pool.submit(4, {{"JobMaterializeLimit", "2"}});
    pool.commit();
    for (int step = 0; step < 400; ++step) {
      disturb(pool, random);
      std::set<JobId> jobs;
      for (const AttemptId id : pool.running()) ASSERT_TRUE(jobs.insert(id.job).second) << id.text();
    }
    for (int round = 0; round < 30; ++round) {
      for (const char* node : {"n1", "n2", "n3"}) pool.connect(node);
      for (const auto& [id, entry] : std::map(pool.queue->jobs().clusters())) {
        for (const Span& jobs : pool.queue->jobs().within(entry.all())) {
          if (jobs.state->status == JobStatus::held) pool.queue->lifeCycle().release(jobs, "", pool.now);
        }
      }
      pool.exitAll();
    }
    ASSERT_EQ(pool.ended.size(), 14U);
    for (const auto& [id, job] : pool.ended) ASSERT_TRUE(exitedWell(job.ad())) << id.text();
    for (const auto& [name, node] : pool.nodes) ASSERT_TRUE(node.attempts.empty()) << name;
  }
}

}  // namespace
}  // namespace gangway
