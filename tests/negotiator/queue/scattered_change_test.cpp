// Changes that pick jobs which are not consecutive, as "ProcId % 2 == 0" does.
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/classad/budget.hpp"
#include "core/model/ad_text.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

using Verb = JobChange::Verb;
const Caller scatterer{"user"};

// Of the jobs that wait or are held, each `step`th.
void changeEach(ModelPool& pool, ClusterId cluster, ProcId jobs, ProcId step, const JobChange& change) {
  for (ProcId proc = 0; proc < jobs; proc += step) {
    const auto job = pool.queue().jobs().find({cluster, proc});
    if (job && !job->state->placed) pool.queue().change(*job, change, pool.now());
  }
}

std::size_t statesOfWaiting(ModelPool& pool, ClusterId cluster) {
  std::set<const JobState*> states;
  for (const Span& jobs : pool.queue().jobs().within({cluster, 0, maxClusterRows})) {
    if (!jobs.state->placed) states.insert(jobs.state.get());
  }
  return states.size();
}

TEST(ScatteredChange, ItMakesAsFewStatesAndReadsAsFewAdsAtAnySize) {
  for (const ProcId jobs : {20U, 200U, 2000U}) {
    ModelPool pool(1);
    const ClusterId cluster = pool.submit(jobs);
    pool.settle();
    const classad::WorkMeter meter;
    changeEach(pool, cluster, jobs, 2, JobChange(scatterer, {{"JobPrio", "5"}}));
    // Reading one job's ad is several hundred.
    EXPECT_LT(meter.work(), 5000 + 30 * jobs / 2) << jobs;
    EXPECT_EQ(statesOfWaiting(pool, cluster), 2U) << jobs;
    changeEach(pool, cluster, jobs, 3, JobChange(Verb::hold, scatterer, ""));
    EXPECT_EQ(statesOfWaiting(pool, cluster), 4U) << jobs;
    changeEach(pool, cluster, jobs, 1, JobChange(Verb::release, scatterer, ""));
    EXPECT_EQ(statesOfWaiting(pool, cluster), 4U) << jobs;

    pool.settle();
    pool.exitAll();
    for (const ProcId proc : {2U, 4U}) EXPECT_EQ(pool.status(cluster, proc), JobStatus::running);
    EXPECT_EQ(pool.status(cluster, 3), JobStatus::idle);
  }
}

TEST(ScatteredChange, ChangesOfOneMomentThatDifferShareNoState) {
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(8, {{"RequestCpus", "99"}});
  for (ProcId proc = 0; proc < 8; ++proc) {
    const std::string text = std::to_string(proc);
    pool.queue().change(
        pool.job(cluster, proc),
        proc < 4 ? JobChange(scatterer, {{"Label", text}}) : JobChange(Verb::hold, scatterer, text),
        pool.now());
  }
  for (ProcId proc = 0; proc < 4; ++proc) {
    EXPECT_EQ(pool.job(cluster, proc).ad().get("Label").integer(), proc);
    EXPECT_EQ(whyNotRunning(*pool.job(cluster, proc + 4).state), std::to_string(proc + 4));
  }
}

TEST(ScatteredChange, NeighboursInDifferentStatesShareTheEventOfTheirRemoval) {
  for (const ProcId jobs : {10U, 100U, 1000U}) {
    for (const bool oneLog : {true, false}) {
      ModelPool pool(1);
      Cluster made = simulation::singleJobs(jobs, {{"RequestCpus", "99"}, {"UserLog", R"("log")"}});
      if (!oneLog) made.columns.push_back({"UserLog"});
      for (ProcId proc = 0; !oneLog && proc < jobs; ++proc)
        made.columns.back().values.push_back('"' + std::to_string(proc) + '"');
      const Caller caller{"user", true, "host", pool.submitHost().name, true};
      const ClusterId cluster = pool.queue().submit(made, caller, "", pool.now()).cluster;
      changeEach(pool, cluster, jobs, 2, JobChange(scatterer, {{"Label", "1"}}));
      pool.settle();
      const std::uint64_t before = pool.queue().counters().lastEvent;
      changeEach(pool, cluster, jobs, 1, JobChange(Verb::remove, scatterer, ""));
      const std::uint64_t last = pool.queue().counters().lastEvent;
      EXPECT_EQ(last - before, oneLog ? 1 : jobs);
      pool.settle();
      EXPECT_TRUE(pool.queue().events().logged(pool.submitHost().name, last));
    }
  }
}

TEST(ScatteredChange, RemovalsMakeRoomUnderMaxIdle) {
  ModelPool pool(1);
  const ClusterId cluster = pool.submit(100, {{"RequestCpus", "99"}, {"JobMaterializeMaxIdle", "10"}});
  pool.settle();
  changeEach(pool, cluster, 100, 2, JobChange(Verb::remove, scatterer, ""));
  pool.settle();
  const std::vector<JobRange> offered = pool.queue().policy().waiting();
  ASSERT_EQ(offered.size(), 10U);
  EXPECT_EQ(offered.back(), (JobRange{cluster, 19, 1}));
}

TEST(ScatteredChange, RowAdsGiveWhatEachJobsOwnAdGives) {
  Cluster made = simulation::singleJobs(6, {});
  made.common = std::make_shared<classad::Ad>(
      jobFromText({{"Size", "ProcId * 7"}, {"Twice", "Seed * 2"}, {"Key0", "Seed"}, {"Key1", "Word"}}));
  made.columns = {{"Seed", {"1", "2", "ProcId + Other", "", "-5", "6.5"}},
                  {"Other", {"1", "1", "40", "1", "1", "1"}},
                  {"Size", {"3", "", "4", "", "5", "6"}},
                  {"Word", {R"("a")", R"("b")", R"("c\"")", "true", R"("e")", R"("f")"}},
                  {"Edited", {"1", "2", "3", "4", "5", "6"}}};
  const auto changes = std::make_shared<classad::Ad>(adFromText({{"Edited", "9"}}));
  const Span all{
      std::make_shared<Cluster>(made), {{}, 0, 6}, std::make_shared<JobState>(JobState{.changes = changes})};
  const std::set<std::string> alike{"Edited", "JobStatus + 1", "Missing"};
  for (const std::string text :
       {"ProcId % 2", "Seed", "Twice", "Size", "Word", "Edited", "JobStatus + 1", "Missing", "GlobalJobId",
        R"(eval(strcat("Key", ProcId % 2)))", R"(MY["Word"])", "strcat(Word, Seed, ProcId)"}) {
    const classad::Expr expr = classad::Expr::parse(text);
    for (const ProcId first : {0U, 2U, 3U}) {
      RowAds ads(expr, all.part(first));
      EXPECT_EQ(ads.differ(), !alike.contains(text)) << text;
      for (ProcId row = 0; row < 6; ++row)
        EXPECT_EQ(ads.of(row).evaluate(expr).text(), all.ad(row).evaluate(expr).text())
            << text << " in " << row;
    }
  }
}

}  // namespace
}  // namespace gangway
