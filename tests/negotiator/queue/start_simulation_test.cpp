// When a job would start, asked without queueing it.
#include "negotiator/queue/start_simulation.hpp"

#include <random>

#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

using Starts = StartEstimate::Outcome;
using simulation::gangJob;
using simulation::singleJobs;

StartEstimate estimateOf(ModelPool& pool, Cluster cluster, const std::string& user = "user") {
  return StartSimulation(pool.queue(), pool.now()).estimate(std::move(cluster), {user}, [] { return false; });
}

AdText wholeNodeFor(int seconds) {
  return {{"RequestCpus", "2"}, {"MaxRuntime", std::to_string(seconds)}};
}

TEST(StartSimulation, ChangesNothing) {
  ModelPool pool(2);
  const ClusterId first = pool.submit(1, wholeNodeFor(100));
  pool.pass(5s);
  const std::string saved = pool.queue().policy().save(pool.now());
  const StartEstimate estimate = estimateOf(pool, singleJobs(3), "stranger");
  EXPECT_EQ(estimate.outcome, Starts::now);
  EXPECT_NE(estimate.nodes.at(0), pool.lastNodeOf(first).name);
  EXPECT_EQ(pool.queue().policy().save(pool.now()), saved);
  EXPECT_EQ(number(pool.submit(1)), number(first) + 1);
}

TEST(StartSimulation, CountsTheJobsAheadTheHolesBetweenThemAndFairShare) {
  ModelPool pool(2);
  const Time begin = pool.now();
  pool.submit(1, wholeNodeFor(100));
  pool.submitGang(2, wholeNodeFor(200));
  pool.pass(5s);
  EXPECT_EQ(estimateOf(pool, singleJobs(1, wholeNodeFor(50))).outcome, Starts::now);
  const StartEstimate behind = estimateOf(pool, gangJob(2, wholeNodeFor(500)));
  EXPECT_EQ(behind.start, begin + 300s);
  EXPECT_EQ(behind.basis, Basis::limit);
  EXPECT_EQ(estimateOf(pool, gangJob(2, wholeNodeFor(200)), "newcomer").start, begin + 100s);
}

TEST(StartSimulation, WaitsOutAWindowAndADeferral) {
  ModelPool pool(1);
  const Time begin = std::chrono::floor<std::chrono::seconds>(pool.now());
  pool.submit(1, wholeNodeFor(30));
  pool.queue().changePolicy().drain("n1", {"power", begin + 10min, begin + 70min}, pool.now());
  pool.settle();
  EXPECT_EQ(estimateOf(pool, singleJobs(1, wholeNodeFor(580))).start, begin + 70min);
  const AdText deferred{{"DeferralTime", std::to_string(unixSeconds(begin + 3h))}};
  EXPECT_EQ(estimateOf(pool, singleJobs(1, deferred)).start, begin + 3h);
}

TEST(StartSimulation, SaysWhenItCannotTell) {
  ModelPool pool(1);
  pool.submit(1000, {{"RequestCpus", "2"}});
  pool.pass(5s);
  EXPECT_EQ(estimateOf(pool, singleJobs(1, wholeNodeFor(60)), "newcomer").basis, Basis::none);
  EXPECT_EQ(estimateOf(pool, gangJob(2)).outcome, Starts::never);
  EXPECT_EQ(estimateOf(pool, singleJobs(1, {{"JobStatus", "5"}})).outcome, Starts::unknown);

  int steps = 0;
  const StartEstimate cut =
      StartSimulation(pool.queue(), pool.now())
          .estimate(singleJobs(1, {{"RequestCpus", "2"}}), {"user"}, [&] { return ++steps > 100; });
  EXPECT_EQ(cut.outcome, Starts::unknown);
  EXPECT_GT(cut.notBefore, pool.now());

  pool.queue().changePolicy().drain("n1", {"fan", pool.now()}, pool.now());
  EXPECT_EQ(estimateOf(pool, singleJobs(1)).outcome, Starts::unknown);
}

TEST(StartSimulation, AJobStartsAtOnceExactlyWhenItWasSaidTo) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    std::mt19937 random(seed);
    ModelPool pool(4);
    for (int step = 0; step < 12; ++step) {
      const AdText attributes{{"RequestCpus", std::to_string(1 + random() % 2)},
                              {"MaxRuntime", std::to_string(100 + random() % 900)}};
      const std::size_t nodes = 1 + random() % 4;
      const StartEstimate estimate = estimateOf(pool, gangJob(nodes, attributes));
      const ClusterId id = pool.submitGang(nodes, attributes);
      pool.pass(1s);
      EXPECT_EQ(pool.status(id) == JobStatus::running, estimate.outcome == Starts::now)
          << seed << " " << step;
      EXPECT_TRUE(estimate.start);
    }
  }
}

}  // namespace
}  // namespace gangway
