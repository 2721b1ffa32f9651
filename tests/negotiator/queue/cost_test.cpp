// What users' expressions may cost the queue (docs/classads.md).
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "core/classad/budget.hpp"
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

// False, after backtracking that doubles with each letter. 13 letters take tens of thousands of steps.
std::string backtracking(std::size_t letters, const std::string& tail = "\"\"") {
  return fmt::format(R"x(regexp("^(a+)+$", strcat("{}!", {})))x", std::string(letters, 'a'), tail);
}

// Lets the queue do all that is due now, and gives the most work that it did without returning.
std::size_t longestStep(ModelPool& pool) {
  std::size_t longest = 0;
  do {
    const classad::WorkMeter meter;
    pool.queue().advance(pool.now());
    longest = std::max(longest, meter.work());
  } while (pool.queue().nextWake().value_or(Time::max()) <= pool.now());
  pool.settle();
  return longest;
}

constexpr std::size_t shortStep = 4'000'000;

void expectHeldAsTooCostly(ModelPool& pool, ClusterId cluster, const std::string& attribute, ProcId proc) {
  const classad::Ad ad = pool.job(cluster, proc).ad();
  EXPECT_EQ(pool.status(cluster, proc), JobStatus::held) << attribute;
  EXPECT_EQ(ad.get("HoldReasonCode").integer(), 5) << attribute;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, attribute + " is too costly",
                      ad.get("HoldReason").string().value_or(""));
}

TEST(Cost, AClusterIsHeldForAnyExpressionThatIsTooCostly) {
  // One evaluation cannot end, or each does and all together are too much.
  for (const std::size_t letters : {40U, 13U}) {
    for (const std::string attribute : {"PeriodicRemove", "PeriodicHold", "Requirements", "Rank",
                                        "RequestMemory", "JobPrio", "DeferralTime", "ConcurrencyLimits"}) {
      ModelPool pool(2);
      const ClusterId busy = pool.submit(4);
      pool.settle();
      // Each row has a matcher of its own, and none of them matches.
      const std::string costly = backtracking(letters, "ProcId");
      AdText attributes{{attribute, attribute == "Rank" ? "0 + " + costly : costly}};
      if (attribute == "Rank") attributes["Requirements"] = "TARGET.Cpus < 0";
      const ClusterId cluster = pool.submit(10'000, attributes);
      EXPECT_LT(longestStep(pool), shortStep) << attribute;
      expectHeldAsTooCostly(pool, cluster, attribute, 9'999);
      EXPECT_EQ(pool.status(busy, 3), JobStatus::running);
    }
  }
}

TEST(Cost, AHeldClusterCostsNothingAfterARestartAndRunsOnceItIsMended) {
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(1, {{"PeriodicRemove", backtracking(40, "time()")}});
  pool.settle();
  const classad::WorkMeter meter;
  pool.restart();
  pool.pass(10s);
  EXPECT_LT(meter.work(), 100'000U);
  expectHeldAsTooCostly(pool, cluster, "PeriodicRemove", 0);
  EXPECT_TRUE(heldForGood(pool.job(cluster)));

  classad::Ad mended;
  mended.set("PeriodicRemove", false);
  pool.queue().lifeCycle().edit(pool.job(cluster), mended, pool.now());
  pool.queue().lifeCycle().release(pool.job(cluster), "mended", pool.now());
  pool.settle();
  EXPECT_EQ(pool.status(cluster), JobStatus::running);
}

TEST(Cost, AnExitRuleOrATimeLimitThatCannotBeEvaluatedHoldsTheJob) {
  ModelPool pool(1);
  const ClusterId retried = pool.submit(5, {{"OnExitRemove", backtracking(40)}});
  pool.settle();
  pool.exitAll();
  for (const ProcId proc : {0U, 4U}) expectHeldAsTooCostly(pool, retried, "OnExitRemove", proc);

  const ClusterId limited = pool.submit(1);
  pool.settle();
  classad::Ad limit;
  limit.set("MaxRuntime", classad::Expr::parse("60 + " + backtracking(40)));
  pool.queue().lifeCycle().edit(pool.job(limited), limit, pool.now());
  pool.settle();
  expectHeldAsTooCostly(pool, limited, "MaxRuntime", 0);
}

TEST(Cost, ReferencesThatDoubleAreTooCostly) {
  AdText attributes{{"Requirements", "Level40 > 0"}, {"Level0", "1"}};
  for (int level = 1; level <= 40; ++level)
    attributes[fmt::format("Level{}", level)] = fmt::format("Level{0} + Level{0}", level - 1);
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(1, attributes);
  pool.settle();
  expectHeldAsTooCostly(pool, cluster, "Requirements", 0);
}

TEST(Cost, ALargeClusterWithCheapExpressionsIsWorkedOffInSlices) {
  constexpr ProcId jobs = 60'000;
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(jobs, {{"PeriodicRemove", fmt::format("ProcId == {}", jobs - 1)},
                                               {"RequestMemory", "1 + ProcId / 30000"},
                                               {"JobPrio", fmt::format("ProcId == {}", jobs - 2)}});
  EXPECT_LT(longestStep(pool), shortStep);
  EXPECT_EQ(pool.queue().jobs().counts().held, 0);
  EXPECT_EQ(pool.status(cluster, jobs - 1), JobStatus::removed);
  // No job started before the most urgent was read.
  EXPECT_EQ(pool.status(cluster, jobs - 2), JobStatus::running);
  EXPECT_EQ(pool.status(cluster, 0), JobStatus::running);
  EXPECT_EQ(pool.queue().policy().standings(pool.now()).at(0).waiting, jobs - 3);
}

TEST(Cost, JobsThatAreHeldBeforeTheyAreReadDoNotWait) {
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(20'000, {{"RequestCpus", "3 + ProcId / 20000"}});
  const Span all = pool.queue().jobs().within({cluster, 0, 20'000}).at(0);
  pool.queue().lifeCycle().hold(all.part(15'000, 1000), {}, pool.now());
  longestStep(pool);
  EXPECT_EQ(pool.queue().policy().standings(pool.now()).at(0).waiting, 19'000);
}

TEST(Cost, HugeJobsStartAFewAtATime) {
  ModelPool pool(4);
  pool.submit(8, {{"Data", '"' + std::string(3'000'000, 'x') + '"'}});
  EXPECT_LT(longestStep(pool), shortStep);
  EXPECT_EQ(pool.queue().jobs().counts().running, 8);
}

TEST(Cost, ManyClustersThatEachPassAreTakenInSlices) {
  ModelPool pool(1);
  for (int i = 0; i < 60; ++i) {
    const std::string costly = backtracking(14, std::to_string(i));
    pool.submit(1, {{"Requirements", costly}, {"PeriodicHold", costly}});
  }
  const ClusterId plain = pool.submit(1);
  EXPECT_LT(longestStep(pool), shortStep);
  EXPECT_EQ(pool.queue().jobs().counts().held, 0);
  EXPECT_EQ(pool.status(plain), JobStatus::running);
}

}  // namespace
}  // namespace gangway
