// Making room: reservations, backfill, eviction and admins' drains.
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

constexpr const char* evicting = "scheduling.make_room = 'evict'\n";

// 100 nodes of 4 cores and 8 GiB. A has 4,000 jobs of 1 GiB, and B comes with 200 of 6 GiB.
struct HundredNodes : Scenario {
  HundredNodes(const std::string& toml, Duration before) : Scenario(toml) {
    add({"node[001-100]"});
    submit(Work("A").gib(1).times(4000).runs(50min, 20min));
    run(before);
    submit(Work("B").gib(6).times(200).runs(50min, 20min));
  }

  // How many of B's jobs its share of the pool's memory comes to, up to one on each node.
  double due() const {
    const auto all = policy->standings(now());
    return std::min(100.0, std::ranges::find(all, "B", &Standing::user)->share * 800 / 6);
  }

  void expectNoIdleCoreButOnDrainingNodes() const {
    const auto reserved = reservedNodes();
    for (const auto& [name, offer] : offers) {
      const bool fitsSmall = freeCpus(name) > 0 && policy->nodeAd(name).get("Memory").integer() >= 1024;
      EXPECT_TRUE(!fitsSmall || reserved.contains(name)) << name << " idles at " << formatDuration(elapsed);
    }
  }
};

class TheHundredNodeCase : public testing::TestWithParam<int> {};

TEST_P(TheHundredNodeCase, NodesDrainForBAndGoBackToA) {
  HundredNodes pool("", std::chrono::minutes(GetParam()));
  for (int step = 0; step < 14; ++step) {
    pool.run(5min);
    pool.expectNoIdleCoreButOnDrainingNodes();
  }
  EXPECT_GE(pool.running("B"), 0.9 * pool.due());
  EXPECT_GE(pool.running("A"), 2 * pool.running("B")) << "small jobs fill the room beside each big one";
  pool.run(4h);
  EXPECT_EQ(pool.running("A"), 400);
  EXPECT_EQ(pool.evictions, 0);
}

TEST_P(TheHundredNodeCase, EvictionMakesRoomAtOnceAndOnlyOnce) {
  HundredNodes pool(evicting, std::chrono::minutes(GetParam()));
  pool.run(pool.config.killGrace);
  EXPECT_GE(pool.running("B"), 0.9 * pool.due());
  // A's priority worsens even during the grace, so room for one more may be in the making.
  const auto coming = std::ranges::count_if(pool.policy->reservations(), &Reservation::evicting);
  EXPECT_EQ(pool.evictions, 2 * (pool.running("B") + coming));
  pool.expectNoIdleCoreButOnDrainingNodes();
  pool.run(5h);
  EXPECT_EQ(pool.running("A"), 400);
  for (const auto& [id, job] : pool.jobs) EXPECT_LE(job.starts, 2) << id.text();
}

INSTANTIATE_TEST_SUITE_P(MinutesAfterA, TheHundredNodeCase, testing::Values(1, 30, 200));

TEST(Reservations, CoverOnlyTheOwnersShare) {
  Scenario pool;
  pool.add({"n[01-10]"});
  pool.submit(Work("ana").times(400));
  pool.submit(Work("ben").cpus(4).times(20));
  EXPECT_EQ(pool.reservedNodes().size(), 5U);
}

TEST(Reservations, TakeTheNodesThatAreFreeSoonest) {
  Scenario pool;
  pool.add({"n[1-3]"});
  for (const auto hours : {5h, 1h, 3h}) pool.submit(Work("ana").cpus(4).limit(hours));
  pool.submit(Work("ben").gang(8));
  EXPECT_EQ(pool.reservedNodes(), std::set<std::string>({"n2", "n3"}));
  EXPECT_EQ(pool.policy->reservations().at(0).start, pool.now() + 3h);
}

TEST(Reservations, StartAGangBehindAnEndlessStreamWithNoEstimates) {
  for (const char* user : {"ana", "ben"}) {
    Scenario pool;
    pool.add({"n[1-4]"});
    pool.submit(Work("ana").times(20).runs(10min, 10min));
    pool.run(5min);
    const JobId gang = pool.submit(Work(user).text("Cmd", "solver").gang(16));
    pool.submit(Work("ana").times(2000).runs(10min, 10min));
    pool.run(55min);
    EXPECT_TRUE(pool.isRunning(gang)) << user;
  }
}

TEST(Reservations, HoldAgainstAStreamOfLighterUsers) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.submit(Work("heavy").gang(8).runs(10h));
  pool.run(10h);
  pool.submit(Work("first").times(4).runs(10min, 10min));
  const JobId gang = pool.submit(Work("heavy").gang(8));
  for (int user = 0; user < 30; ++user) {
    pool.submit(Work("user" + std::to_string(user)).runs(15min));
    pool.run(3min);
  }
  EXPECT_TRUE(pool.isRunning(gang));
}

TEST(Reservations, DoNotWaitForAJobThatNeverEnds) {
  Scenario pool;
  pool.add({"n[1-3]"});
  pool.submit(Work("cy").gib(4));
  pool.submit(Work("ana").gib(2).times(2000).runs(10min, 10min));
  const JobId big = pool.submit(Work("ben").gib(8));
  pool.run(1h);
  EXPECT_TRUE(pool.isRunning(big));
}

TEST(Reservations, AreMadeSideBySideOnSeparateNodes) {
  Scenario pool;
  pool.add({"a,b"});
  pool.submit(Work("ana").times(100));
  pool.submit(Work("ben").cpus(4).needs(R"(Machine == "a")"));
  pool.submit(Work("cy").cpus(4));
  EXPECT_EQ(pool.reservedNodes(), std::set<std::string>({"a", "b"}));
}

TEST(Reservations, LetTwoGangsThatEachNeedMostOfThePoolRun) {
  Scenario pool;
  pool.add({"n[1-4]"});
  pool.submit(Work("cy").times(16).runs(10min, 10min));
  const JobId first = pool.submit(Work("ana").gang(12).runs(1h));
  const JobId second = pool.submit(Work("ben").gang(12).runs(1h));
  pool.run(140min);
  EXPECT_TRUE(pool.job(first).done && pool.job(second).done);
}

// One of two nodes is busy for an hour, and a gang waits for both.
struct Hole : Scenario {
  explicit Hole(const std::string& toml = "") : Scenario(toml) {
    add({"n[1-2]"});
    submit(Work("cy").runs(10min));
    run(10min);
    submit(Work("ana").cpus(4).runs(1h).limit(1h));
    gang = submit(Work("ben").gang(8).runs(1h));
  }
  JobId gang;
};

TEST(Backfill, AdmitsJobsThatEndInTimeAndNoOthers) {
  Hole pool;
  EXPECT_FALSE(pool.isRunning(pool.submit(Work("dan").limit(2h))));
  EXPECT_FALSE(pool.isRunning(pool.submit(Work("eve"))));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("dan").limit(1h).runs(1h))));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("dan").set("AllowedExecuteDuration", "60").runs(40s))));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("cy").runs(10min)))) << "its program ran for 10 minutes before";
  EXPECT_FALSE(pool.isRunning(pool.submit(Work("cy").text("Cmd", "another"))));
  pool.run(1h);
  EXPECT_TRUE(pool.isRunning(pool.gang));
}

// One of two nodes is busy with a job that has no limit and is expected to take ten hours.
struct UncertainHole : Scenario {
  UncertainHole() {
    add({"n[1-2]", "core:1 pu:1"});
    submit(Work("ana").runs(10h));
    submit(Work("cy").runs(1s));
    run(10h);
    submit(Work("ana").runs(10h));
    gang = submit(Work("ben").gang(2));
  }
  JobId gang;
};

TEST(Backfill, GuessesForANewProgramAndANewUserWhereTheReservedStartIsAGuessToo) {
  UncertainHole pool;
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("eve").runs(1min))));
  pool.run(10h - 5min);
  EXPECT_FALSE(pool.isRunning(pool.submit(Work("fay")))) << "a new user's job is guessed to take 10 minutes";
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("cy").text("Cmd", "another").runs(1s))));
}

// Whenever one of the two nodes is free, a job comes that looks short and outlasts the job on the other.
TEST(Backfill, LetsJobsInOnGuessesForFourRoundsAtMost) {
  UncertainHole pool;
  pool.run(9h + 30min);
  int letIn = 0;
  for (int step = 0; step < 8 && !pool.isRunning(pool.gang); ++step) {
    for (int run = 0; run < 6; ++run) {
      pool.submit(Work("cy").runs(1s));
      pool.run(1s);
    }
    letIn += pool.isRunning(pool.submit(Work("cy").runs(55min))) ? 1 : 0;
    pool.run(40min);
  }
  EXPECT_TRUE(pool.isRunning(pool.gang));
  EXPECT_EQ(letIn, 4);
}

TEST(Backfill, ScalesAGuessToTheLimit) {
  Hole pool;
  pool.submit(Work("dan").limit(10min).runs(1min));
  pool.run(1min);
  EXPECT_FALSE(pool.isRunning(pool.submit(Work("dan").limit(10h))));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("dan").limit(2h))));
}

TEST(Backfill, GivesAnyJobWhatTheReservedOneCanSpare) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.submit(Work("ana").cpus(4).runs(1h).limit(1h));
  const JobId gang = pool.submit(Work("ben").gang(6));
  pool.submit(Work("cy").times(4));
  EXPECT_EQ(pool.running("cy"), 2);
  pool.run(1h);
  EXPECT_TRUE(pool.isRunning(gang));
}

TEST(Backfill, WrongGuessesCostAtMostOneJobsRun) {
  Hole pool;
  pool.submit(Work("cy").times(500).runs(40min, 20min));
  pool.run(2h);
  EXPECT_TRUE(pool.job(pool.gang).started);
  EXPECT_EQ(pool.evictions, 0);
}

TEST(Backfill, AWrongGuessIsEvictedAfterOverrunGrace) {
  Hole pool("scheduling.overrun_grace = '15m'");
  pool.submit(Work("cy"));
  pool.run(74min);
  EXPECT_EQ(pool.evictions, 0);
  pool.run(2min);
  EXPECT_TRUE(pool.isRunning(pool.gang));
}

TEST(Eviction, TakesTheLeastWorkFromTheBestServed) {
  Scenario pool(evicting);
  pool.add({"n[1-2]"});
  pool.submit(Work("ana").times(5));
  pool.run(1h);
  const JobId young = pool.submit(Work("ana"));
  pool.run(1min);
  pool.submit(Work("cy").times(2));
  const JobId claimant = pool.submit(Work("ben"));
  EXPECT_TRUE(pool.job(young).evicted);
  pool.run(1h);
  EXPECT_TRUE(pool.isRunning(claimant));
  EXPECT_EQ(pool.evictions, 1);
  EXPECT_TRUE(says(pool.log, "evict 2.0 of ana after 1m: to make room for job 4.0 of ben"));
}

TEST(Eviction, SparesGangsAndSoEvictsNothingInVain) {
  for (const bool gangs : {false, true}) {
    Scenario pool(std::string(evicting) + (gangs ? "scheduling.evict_gangs = true" : ""));
    pool.add({"n"});
    pool.submit(Work("ana").gang(2));
    pool.submit(Work("ana").times(2));
    pool.run(1min);
    const JobId claimant = pool.submit(Work("ben").cpus(4));
    pool.run(1min);
    EXPECT_EQ(pool.evictions, gangs ? 3 : 0);
    EXPECT_EQ(pool.isRunning(claimant), gangs);
  }
}

TEST(Eviction, WaitsOutTheRetirementTime) {
  Scenario pool(std::string(evicting) + "scheduling.retirement = '30m'");
  pool.add({"n"});
  pool.submit(Work("ana").times(4));
  const JobId claimant = pool.submit(Work("ben"));
  pool.run(1h);
  EXPECT_EQ(pool.job(claimant).started, 30min + 1ms);
}

TEST(Eviction, NeverGoesBackAndForth) {
  Scenario pool(evicting);
  pool.add({"n"});
  const JobId first = pool.submit(Work("ana").cpus(4).times(3).runs(5h));
  pool.run(1min);
  const JobId second = pool.submit(Work("ben").cpus(4).times(3).runs(5h));
  pool.run(31h);
  EXPECT_EQ(pool.evictions, 1);
  EXPECT_TRUE(pool.job(proc(first, 2)).done && pool.job(proc(second, 2)).done);
}

TEST(Drains, KeepNewJobsOffUntilResumed) {
  Scenario pool;
  pool.add({"n"});
  const JobId old = pool.submit(Work());
  pool.policy->drain("n", {"new disk", pool.now()}, pool.now());
  const JobId job = pool.submit(Work());
  EXPECT_TRUE(pool.isRunning(old) && pool.warnings.empty());
  EXPECT_TRUE(says(pool.why(job), "drained by an admin (new disk)"));
  EXPECT_TRUE(pool.policy->resume("n", pool.now()));
  pool.pass();
  EXPECT_TRUE(pool.isRunning(job));
}

TEST(Drains, LetOnlyJobsThatEndInTimeStartBeforeAWindow) {
  Scenario pool;
  pool.add({"n"});
  pool.policy->drain("n", {"power", pool.now() + 2h, pool.now() + 3h}, pool.now());
  const JobId tooLong = pool.submit(Work().limit(121min));
  const JobId unknown = pool.submit(Work("ben"));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work().limit(2h).runs(2h))));
  EXPECT_TRUE(says(pool.why(tooLong), "due for maintenance"));
  pool.run(150min);
  EXPECT_EQ(pool.policy->nodeAd("n").get("State").string(), "Drained");
  pool.run(1h);
  EXPECT_EQ(pool.job(tooLong).started, 3h);
  EXPECT_EQ(pool.job(unknown).started, 3h);
  EXPECT_TRUE(pool.policy->drains().empty());
}

}  // namespace
}  // namespace gangway
