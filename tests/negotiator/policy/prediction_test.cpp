// What the policy predicts of run times, and which jobs go first because of it.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/policy/run_times.hpp"
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

using Source = Prediction::Source;

policy::JobFeatures runOf(const std::string& program, std::optional<Duration> limit = std::nullopt,
                          std::int64_t cpus = 1) {
  return {policy::lineageOf("ana", program, limit, cpus), limit};
}

TEST(Predictions, AreNarrowWhereRunsAgreeAndWideWhereTheyDoNot) {
  policy::RunTimes steady;
  policy::RunTimes erratic;
  for (int run = 0; run < 6; ++run) {
    steady.learn(runOf("a"), 1h + run * 1min);
    erratic.learn(runOf("a"), run % 2 == 0 ? Duration(5s) : 5h);
  }
  const Prediction sure = steady.predict(runOf("a")).value();
  EXPECT_TRUE(sure.low >= 45min && sure.high <= 80min);
  const Prediction unsure = erratic.predict(runOf("a")).value();
  EXPECT_TRUE(unsure.low <= 5s && unsure.high >= 5h);
  EXPECT_LT(unsure.cost, sure.cost) << "it may well be over at once";
}

TEST(Predictions, FallBackFromTheProgramToTheUserAndToJobsInGeneral) {
  policy::RunTimes times;
  EXPECT_FALSE(times.predict(runOf("a", 1h))) << "its limit says all that is known";
  const Prediction stranger = times.predict(runOf("a")).value();
  EXPECT_TRUE(stranger.source == Source::none && stranger.median == 10min && stranger.high >= 12h);
  times.learn(runOf("a"), 2h);
  const Prediction newProgram = times.predict(runOf("b")).value();
  EXPECT_TRUE(newProgram.source == Source::user && newProgram.median == 2h);
  times.learn(runOf("b"), 1min);
  times.learn(runOf("a"), 2h);
  const Prediction known = times.predict(runOf("b")).value();
  EXPECT_TRUE(known.source == Source::program && known.median == 1min);
  times.learn(runOf("a", 1h), 1h);
  EXPECT_EQ(times.predict(runOf("a", 1h)).value().high, 1h);
}

TEST(Predictions, TellSizesApart) {
  policy::RunTimes times;
  for (int run = 0; run < 3; ++run) {
    times.learn(runOf("a", std::nullopt, 2), 1min);
    times.learn(runOf("a", std::nullopt, 64), 3h);
  }
  EXPECT_EQ(times.predict(runOf("a", std::nullopt, 2)).value().median, 1min);
  EXPECT_EQ(times.predict(runOf("a", std::nullopt, 64)).value().median, 3h);
}

Duration expectedLength(const Scenario& pool, JobId job) {
  for (const ExpectedEnd& end : pool.policy->expectedEnds(100)) {
    if (end.job == job) return end.end - end.started;
  }
  return {};
}

TEST(Predictions, TellArgumentsApartAlsoAfterARestart) {
  Scenario pool;
  pool.add({"n"});
  pool.submit(Work().text("Arguments", "--check").runs(1min));
  for (int run = 0; run < 3; ++run) pool.submit(Work().text("Arguments", "--solve").runs(1h));
  pool.run(2h);
  pool.restart();
  const JobId first = pool.submit(Work().times(2).column("Arguments", {R"("--solve")", R"("--check")"}));
  EXPECT_EQ(expectedLength(pool, first), 1h);
  EXPECT_EQ(expectedLength(pool, proc(first, 1)), 1min);
}

TEST(Predictions, FollowTheEarlierJobsOfTheSameCluster) {
  Scenario pool;
  pool.add({"a,b", "core:1 pu:1"});
  const JobId slow = pool.submit(Work().needs(R"(Machine == "a")").times(3).runs(1h));
  pool.submit(Work().needs(R"(Machine == "b")").times(200).runs(1min));
  pool.run(61min);
  EXPECT_EQ(expectedLength(pool, proc(slow, 1)), 1h);
}

TEST(Predictions, AreRevisedByTheTimeAlreadyRun) {
  Scenario pool;
  pool.add({"n"});
  for (const Duration length : {Duration(5h), Duration(1min), Duration(1min)}) {
    pool.submit(Work().runs(length));
    pool.run(length);
  }
  const JobId job = pool.submit(Work());
  EXPECT_EQ(expectedLength(pool, job), 1min);
  pool.run(2min);
  pool.pass();
  EXPECT_EQ(expectedLength(pool, job), 5h);
  pool.run(20h - 2min);
  pool.pass();
  EXPECT_EQ(expectedLength(pool, job), 40h);
}

TEST(Predictions, OutlastAFloodOfJobsWithArgumentsOfTheirOwn) {
  policy::RunTimes times;
  times.learn(runOf("solver"), 3h);
  policy::JobFeatures flood = runOf("sweep");
  for (flood.narrow[0] = 1; flood.narrow[0] < 21'000; ++flood.narrow[0]) times.learn(flood, 1s);
  EXPECT_EQ(times.predict(runOf("solver")).value().median, 3h);
}

// The hash is the one that the first release gives the jobs of ana's "program" with no limit and one CPU.
TEST(Predictions, UseTheTwoRunsThatTheFirstReleaseStored) {
  Scenario pool;
  pool.policy->restore(R"({"version": 1, "time": 0, "accounts": [], "factors": {}, "drains": {},
                           "run_times": [[8305933663534525832, 7200000, 60000]]})",
                       pool.now());
  pool.add({"n"});
  EXPECT_EQ(expectedLength(pool, pool.submit(Work())), 2h);
}

// One node, for which a job of ben's waits that takes ten hours. Ana's take 10 s, but she has used much more.
struct QuickAndSlow : Scenario {
  explicit QuickAndSlow(const std::string& toml = "") : Scenario(toml) {
    add({"n", "core:4 pu:1"});
    submit(Work("ben").cpus(4).runs(10h));
    run(240h);
    submit(Work("ana").text("Cmd", "big").cpus(4).runs(10h));
    run(10h);
    submit(quick());
    run(10s);
    submit(Work("cy").cpus(4).runs(1min).limit(1min));
    slow = submit(Work("ben").cpus(4).runs(10h));
  }
  static Work quick() { return Work("ana").cpus(4).runs(10s); }
  JobId slow;
};

TEST(QuickJobs, GoAheadOfAMoreDeservingJobThatIsFarLonger) {
  QuickAndSlow pool;
  const JobId quick = pool.submit(QuickAndSlow::quick());
  pool.run(2min);
  EXPECT_TRUE(pool.job(quick).done);
  EXPECT_TRUE(pool.isRunning(pool.slow));
  EXPECT_TRUE(says(pool.log, "far shorter than the job whose turn it is"));
}

TEST(QuickJobs, DelayAJobByAnHourAtMostHoweverManyCome) {
  QuickAndSlow pool;
  const Duration began = pool.elapsed;
  pool.submit(QuickAndSlow::quick());
  pool.run(55s);
  while (!pool.job(pool.slow).started && pool.elapsed < began + 3h) {
    pool.submit(QuickAndSlow::quick());
    pool.run(10s);
  }
  const Duration waited = pool.job(pool.slow).started.value_or(forever) - began;
  EXPECT_GE(waited, 59min);
  EXPECT_LE(waited, 61min);
}

TEST(QuickJobs, WaitTheirTurnInAFloodOrWithAPoorFactorOrWhereJobsAreEvicted) {
  for (const auto& [toml, jobs] :
       {std::pair("", 5U), std::pair("users.ana.factor = 10", 1U),
        std::pair("scheduling = { make_room = 'evict', retirement = '1h' }", 1U)}) {
    QuickAndSlow pool(toml);
    const JobId quick = pool.submit(QuickAndSlow::quick().times(jobs));
    pool.run(2min);
    EXPECT_FALSE(pool.job(quick).started) << toml;
  }
}

TEST(QuickJobs, DoNotPassTheirOwnUsersHigherPriority) {
  QuickAndSlow pool;
  pool.submit(Work("ana").text("Cmd", "big").cpus(4).set("JobPrio", "1"));
  const JobId quick = pool.submit(QuickAndSlow::quick());
  pool.run(2min);
  EXPECT_FALSE(pool.job(quick).started);
}

TEST(Overdue, TheWidestJobTakesAnEmptiedPoolBeforeOlderOnesCutItUp) {
  Scenario pool("scheduling.overdue_after = '1h'");
  pool.add({"n[1-2]"});
  pool.submit(Work("cy").gang(8).runs(2h));
  const JobId narrow = pool.submit(Work("ana"));
  pool.run(1min);
  std::vector<JobId> wide;
  for (const char* user : {"ben", "dan", "eve"}) wide.push_back(pool.submit(Work(user).gang(8).runs(40min)));
  pool.run(5h);
  EXPECT_EQ(pool.job(wide[0]).started, 2h);
  EXPECT_EQ(pool.job(wide[1]).started, 160min);
  EXPECT_EQ(pool.job(narrow).started, 200min) << "it yields for overdue_after, and no longer";
}

}  // namespace
}  // namespace gangway
