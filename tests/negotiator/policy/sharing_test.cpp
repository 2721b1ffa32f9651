// Who runs: fair share, groups, priorities and limits.
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

Standing standingOf(const Scenario& pool, const std::string& user) {
  const auto all = pool.policy->standings(pool.now());
  const auto found = std::ranges::find(all, user, &Standing::user);
  return found == all.end() ? Standing() : *found;
}

TEST(FairShare, DividesThePoolInverselyToFactors) {
  Scenario pool("users.ben.factor = 3");
  pool.add({"n[1-10]"});
  pool.queue(Work("ana").times(100));
  pool.submit(Work("ben").times(100));
  EXPECT_EQ(pool.running("ana"), 30);
  EXPECT_EQ(pool.running("ben"), 10);
  EXPECT_NEAR(standingOf(pool, "ana").share, 0.75, 1e-9);
}

TEST(FairShare, UsageApproachesWhatIsHeldAndHalvesEachHalfLife) {
  Scenario pool("scheduling.half_life = '2h'");
  pool.add({"n"});
  pool.submit(Work().cpus(4).runs(2h));
  pool.run(2h);
  EXPECT_NEAR(standingOf(pool, "ana").realPriority, 0.5 + 2, 1e-9);
  pool.run(2h);
  EXPECT_NEAR(standingOf(pool, "ana").realPriority, 0.5 + 1, 1e-9);
  EXPECT_NEAR(standingOf(pool, "ana").usedHours, 8, 1e-9);
}

TEST(FairShare, ChargesTheDominantResource) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.submit(Work().gib(6));
  EXPECT_DOUBLE_EQ(standingOf(pool, "ana").held, 3);
}

TEST(FairShare, TheLighterUserGoesNextOnEvenASecondOfHistory) {
  Scenario pool;
  pool.add({"n", "core:1 pu:1"});
  pool.submit(Work("ana").times(3).runs(1s));
  const JobId late = pool.submit(Work("ben"));
  pool.run(1s);
  EXPECT_TRUE(pool.isRunning(late));
}

TEST(FairShare, ShortJobsWinNoLargerShareByBackfilling) {
  Scenario pool;
  pool.add({"n[1-4]"});
  pool.submit(Work("cy").gib(8).needs(R"(Machine == "n1")"));
  pool.submit(Work("cy").gib(8).needs(R"(Machine == "n1")"));
  pool.queue(Work("ana").times(3000).runs(1min).limit(1min));
  pool.submit(Work("ben").times(300).runs(10min).limit(10min));
  pool.run(3h);
  EXPECT_NEAR(standingOf(pool, "ana").usedHours / standingOf(pool, "ben").usedHours, 1, 0.15);
}

TEST(FairShare, AnOldBacklogEarnsNoMoreThanAnEvenShare) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.submit(Work("ana").times(2000).runs(1h, 10min));
  pool.run(72h);
  pool.submit(Work("ben").times(100).runs(1h));
  pool.run(70min);
  EXPECT_GE(pool.running("ben"), 4);
}

TEST(FairShare, StandingFactorsDrainsAndRunTimesSurviveARestart) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.submit(Work().runs(1h));
  pool.run(2h);
  pool.policy->setFactor("ben", 7, pool.now());
  pool.policy->drain("n2", {"fan", pool.now()}, pool.now());
  const double before = standingOf(pool, "ana").realPriority;
  pool.restart();
  EXPECT_NEAR(standingOf(pool, "ana").realPriority, before, 1e-12);
  EXPECT_EQ(standingOf(pool, "ben").factor, 7);
  EXPECT_EQ(pool.policy->nodeAd("n2").get("DrainReason").string(), "fan");
  pool.submit(Work());
  EXPECT_EQ(pool.policy->expectedEnds(1).at(0).end, pool.now() + 1h);
  EXPECT_THROW(Policy(pool.config).restore(R"({"version": 1})", pool.now()), Error);
}

TEST(FairShare, OnlyAdminsAndListedUsersChargeOthers) {
  Scenario pool("users.ben.may_charge = 'team'");
  pool.add({"n"});
  pool.submit(Work("ana").text("AcctGroupUser", "team"));
  EXPECT_TRUE(says(pool.warnings.at(0), "accounting_group_user = team is ignored"));
  pool.submit(Work("ben").text("AcctGroupUser", "team"));
  pool.submit(Work("cy").text("AccountingGroup", "physics.team"), true);
  pool.submit(Work("ana").text("AcctGroupUser", "team").set("SubmittedByAdmin", "true"));
  EXPECT_EQ(standingOf(pool, "ana").running, 2);
  EXPECT_EQ(standingOf(pool, "team").running, 2);
}

TEST(FairShare, NiceJobsGoLast) {
  Scenario pool;
  pool.add({"n"});
  pool.queue(Work("ana").set("NiceUser", "true").times(4));
  pool.submit(Work("ben").times(4));
  EXPECT_EQ(pool.running("ben"), 4);
}

TEST(Priority, OrdersOneUsersJobsAndNoOneElses) {
  Scenario pool;
  pool.add({"n", "core:2 pu:1"});
  const JobId low = pool.queue(Work("ana"));
  const JobId high = pool.queue(Work("ana").set("JobPrio", "10").times(2));
  const JobId other = pool.submit(Work("ben").set("JobPrio", "-5"));
  EXPECT_TRUE(pool.isRunning(high) && pool.isRunning(other));
  pool.end(high);
  pool.pass();
  EXPECT_TRUE(pool.isRunning(proc(high, 1)));
  EXPECT_FALSE(pool.isRunning(low));
}

TEST(Groups, ShareByWeightHoweverManyUsersTheyHave) {
  Scenario pool("groups.physics.weight = 3\ngroups.biology.weight = 1");
  pool.add({"n[1-10]"});
  pool.queue(Work("ana").text("AcctGroup", "Physics.theory").times(100));
  pool.queue(Work("ben").text("AcctGroup", "biology").times(100));
  pool.submit(Work("cy").text("AcctGroup", "biology").times(100));
  EXPECT_EQ(pool.running("ana"), 30);
  EXPECT_EQ(pool.running("ben"), 5);
  EXPECT_EQ(pool.running("cy"), 5);
}

TEST(Groups, StayWithinTheirQuotasAndThoseAboveThem) {
  Scenario pool("groups.a = { quota = 5, members = 'ana,ben', b = { quota = 2 } }");
  pool.add({"n[1-4]"});
  pool.submit(Work("ana").text("AcctGroup", "a.b").times(9));
  const JobId capped = pool.submit(Work("ben").text("AcctGroup", "a").times(9));
  EXPECT_EQ(pool.running("ana"), 2);
  EXPECT_EQ(pool.running("ben"), 3);
  EXPECT_TRUE(says(pool.why(proc(capped, 3)), "quota of group a: 5 of 5 CPUs are in use"));
  EXPECT_THROW(pool.submit(Work("ben").text("AcctGroup", "a").gang(6)), Error);
  pool.submit(Work("cy").text("AcctGroup", "a"));
  EXPECT_TRUE(says(pool.warnings.at(0), "not among that group's members"));
}

TEST(ConcurrencyLimits, HoldAcrossUsersAndBlockNoOtherJob) {
  Scenario pool("limits.Matlab = 3");
  pool.add({"n[1-2]"});
  pool.submit(Work("ana").text("ConcurrencyLimits", "matlab:2").times(2));
  const JobId first = pool.submit(Work("ben").text("ConcurrencyLimits", "MATLAB, other").times(2));
  EXPECT_TRUE(says(pool.warnings.at(0), "no concurrency limit \"other\""));
  EXPECT_EQ(pool.running("ana") + pool.running("ben"), 2);
  EXPECT_TRUE(says(pool.why(proc(first, 1)), "concurrency limit matlab: 3 of 3 are in use"));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("ben"))));
}

TEST(ConcurrencyLimits, AreGatheredForAJobThatNeedsSeveral) {
  Scenario pool("limits.licence = 4");
  pool.add({"n[1-2]"});
  pool.submit(Work("ana").text("ConcurrencyLimits", "licence").times(500).runs(10min, 5min));
  const JobId large = pool.submit(Work("ben").text("ConcurrencyLimits", "licence:4"));
  pool.run(30min);
  EXPECT_TRUE(pool.isRunning(large));
}

TEST(Why, NamesTheClausesAndResourcesThatRuleOutNodes) {
  Scenario pool;
  pool.add({.names = "n[1-3]", .attributes = {{"HasData", "true"}}});
  pool.add({.names = "big", .gib = 64});
  const std::string why = pool.why(pool.submit(Work().gib(16).needs("HasData && Cpus > 1")));
  EXPECT_TRUE(says(why, "no node meets them all"));
  EXPECT_TRUE(says(why, "request_memory = 16 GiB rules out 3"));
  EXPECT_TRUE(says(why, "the requirement HasData rules out 1"));
  EXPECT_TRUE(says(pool.why(pool.submit(Work().needs("HasDta"))), "did you mean HasData?"));
  EXPECT_TRUE(says(pool.why(pool.submit(Work().gang(5).perNode(1))), "it needs 5 nodes"));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work()))) << "impossible jobs block no one";
  EXPECT_TRUE(pool.reservedNodes().empty());
}

TEST(Why, ExplainsTwoMachinesAtOnce) {
  Scenario pool;
  pool.add({"a,b"});
  const JobId job = pool.submit(Work().needs(R"((Machine == "a") && TARGET.machine == "b")"));
  for (const std::string& text : {pool.warnings.at(0), pool.why(job)}) {
    EXPECT_TRUE(says(text, "is impossible"));
    EXPECT_TRUE(says(text,
                     "machine_count = 2\n    slots_per_node = 1\n    requirements = Machine == \"a\" || "
                     "machine == \"b\""));
  }
}

TEST(Why, NamesAnImplicitRequirement) {
  Scenario pool;
  pool.add({.names = "n", .attributes = {{"Arch", R"("aarch64")"}}});
  const JobId job = pool.submit(Work()
                                    .needs(R"(Cpus > 0 && (TARGET.Arch == "X86_64"))")
                                    .set("ImplicitRequirements", R"x("(TARGET.Arch == \"X86_64\")")x"));
  EXPECT_TRUE(says(
      pool.why(job),
      R"(implicit requirement TARGET.Arch == "X86_64" rules out every node (nodes have Arch = "aarch64"))"));
}

TEST(Why, CountsNoJobAsAheadThatCannotRun) {
  Scenario pool;
  pool.add({"n1"});
  pool.submit(Work("ana").cpus(64).times(3));
  pool.submit(Work("ben").cpus(64));
  const JobId small = pool.submit(Work("ana").times(10));
  EXPECT_TRUE(says(pool.why(proc(small, 9)), "\n5 of ana: the same user's"));
  EXPECT_FALSE(says(pool.why(proc(small, 9)), "of ben"));
}

TEST(Why, SaysWhoIsAheadAndWhatDrains) {
  Scenario pool;
  pool.add({"n[1-2]"});
  const JobId small = pool.submit(Work("ana").times(20).limit(1h));
  const JobId gang = pool.submit(Work("ben").gang(8));
  EXPECT_TRUE(says(pool.why(gang), "n[1-2] are being freed for it; estimated start in 1h"));
  EXPECT_TRUE(says(pool.why(proc(small, 11)), "1 of ben: holds 0 CPUs' worth"));
  EXPECT_TRUE(says(pool.why(proc(small, 11)), "3 of ana: the same user's"));
  EXPECT_TRUE(says(pool.log, "reserve n[1-2] for 2.0 of ben: it is next by fair share"));
  EXPECT_TRUE(says(pool.log, "match 1.0 of ana"));
  EXPECT_FALSE(pool.policy->explain(small, pool.now()));
}

}  // namespace
}  // namespace gangway
