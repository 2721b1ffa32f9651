// Queues, caps, default groups, bars and advance reservations.
#include <cstdlib>
#include <ctime>
#include <random>

#include "core/text/error.hpp"
#include "negotiator/policy/queue_rules.hpp"
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

constexpr const char* threeQueues = R"(
  queues.debug = { default = true, nodes = "n1", default_time = "5m", max_time = "10m", max_job_cpus = 2 }
  queues.long = { nodes = "n[1-2]", max_time = "7d", default_memory = "1G" }
  queues.big = { nodes = "big", users = "ben, @staff" })";

Work inQueue(const std::string& queue, const std::string& user = "ana") {
  return Work(user).text("BatchQueue", queue);
}

std::string refusalOf(Scenario& pool, const Work& work) {
  try {
    pool.queue(work);
  } catch (const Error& refusal) {
    return refusal.what();
  }
  return "accepted";
}

classad::Value queuedValue(const Scenario& pool, JobId job, const std::string& name) {
  return pool.job(job).jobs.cluster->ad(job.proc).get(name);
}

AdvanceReservation courseOf(const Scenario& pool, Duration in, Duration length) {
  return {.name = "course",
          .nodes = {"n1"},
          .users = {"@class"},
          .first = {pool.now() + in, pool.now() + in + length},
          .made = pool.now() - 1s};
}

Work student() {
  return Work("stu").text("UnixGroups", "stu,class");
}

TEST(Queues, KeepJobsOnTheirNodesAndGiveThemTheirDefaults) {
  Scenario pool(threeQueues);
  pool.add({"n[1-2],big"});
  const JobId plain = pool.submit(Work().times(9));
  EXPECT_EQ(pool.running("ana"), 4);
  EXPECT_EQ(pool.freeCpus("n1"), 0);
  EXPECT_EQ(queuedValue(pool, plain, "BatchQueue").string(), "debug");
  EXPECT_EQ(queuedValue(pool, plain, "MaxRuntime").integer(), 300);
  EXPECT_TRUE(says(pool.why(proc(plain, 4)), "its queue debug rules out 2"));
  const JobId slow = pool.submit(inQueue("LONG").cpus(2).set("DefaultRequestMemory", "true"));
  EXPECT_EQ(pool.nodesOf(slow), "n2");
  EXPECT_EQ(pool.job(slow).placement.at(0).memory, MiB{2048});
  EXPECT_EQ(queuedValue(pool, slow, "MaxRuntime").integer(), 7 * 86400);
}

TEST(Queues, RefuseAJobWithTheQueueThatWouldTakeIt) {
  Scenario pool(threeQueues);
  pool.add({"n[1-2]"});
  pool.add({.names = "big", .gib = 64});
  EXPECT_TRUE(
      says(refusalOf(pool, Work().limit(1h)),
           "queue debug allows a job at most 10m, and this one asks for 1h; queue long would take it"));
  EXPECT_TRUE(says(refusalOf(pool, Work().set("MaxRuntime", "60 * 60")), "asks for 1h"));
  EXPECT_TRUE(says(refusalOf(pool, Work().column("MaxRuntime", {"60", "", "3600"})), "asks for 1h"));
  EXPECT_TRUE(says(refusalOf(pool, Work().gang(3)), "at most 2 CPUs, and this one asks for 3; queue long"));
  EXPECT_TRUE(says(refusalOf(pool, Work().set("Exclusive", "true")), "4 CPUs with its whole nodes"));
  EXPECT_TRUE(says(refusalOf(pool, Work().limit(240h)), "no queue would take it"));
  EXPECT_TRUE(
      says(refusalOf(pool, inQueue("big")), "queue big is only for @staff, ben; queue debug or long"));
  EXPECT_TRUE(says(refusalOf(pool, inQueue("lnog")), "did you mean \"long\"?"));
  EXPECT_TRUE(
      says(refusalOf(pool, Work("ben").gib(32)), "rules out every node of its queue; queue big would"));
  EXPECT_EQ(refusalOf(pool, inQueue("big").text("UnixGroups", "ana,staff")), "accepted");
}

TEST(Queues, BoundEachRowsTimeByAPlainNumber) {
  Scenario pool(threeQueues);
  pool.add({"n1"});
  const JobId first = pool.submit(Work().set("Mine", "60").column("MaxRuntime", {"90", "", "Mine", "0"}));
  EXPECT_EQ(queuedValue(pool, first, "MaxRuntime").integer(), 90);
  EXPECT_EQ(queuedValue(pool, proc(first, 1), "MaxRuntime").integer(), 300);
  EXPECT_EQ(queuedValue(pool, proc(first, 2), "MaxRuntime").integer(), 60);
  EXPECT_EQ(queuedValue(pool, proc(first, 2), "AllowedJobDuration").integer(), 600);
  EXPECT_EQ(queuedValue(pool, proc(first, 3), "MaxRuntime").integer(), 300);
}

TEST(Queues, BindAnOwnersEditsAndNotAnAdmins) {
  Scenario pool(threeQueues);
  const JobId job = pool.queue(Work());
  const auto objection = [&](const std::string& name, const std::string& text, bool byAdmin = false) {
    return policy::queueObjectionToEdit(pool.config, *pool.job(job).jobs.cluster, JobRange::of(job), nullptr,
                                        classad::Ad(Work().set(name, text).ad), byAdmin, pool.now())
        .value_or("none");
  };
  EXPECT_EQ(objection("MaxRuntime", "600"), "none");
  EXPECT_TRUE(says(objection("MaxRuntime", "601"), "also set batch_queue=long"));
  for (const char* unbounded : {"0", "undefined", "Mine ?: 5"})
    EXPECT_TRUE(says(objection("MaxRuntime", unbounded), "needs a time limit of at most 10m"));
  EXPECT_TRUE(says(objection("RequestCpus", "3"), "at most 2 CPUs"));
  EXPECT_TRUE(says(objection("BatchQueue", "\"big\""), "is only for"));
  EXPECT_TRUE(says(objection("BatchQueue", "undefined"), "there is no queue"));
  EXPECT_EQ(objection("BatchQueue", "\"long\""), "none");
  EXPECT_EQ(objection("MaxRuntime", "86400", true), "none");
}

TEST(Queues, OfHigherPriorityGoFirstWhateverTheShares) {
  Scenario pool("queues.normal.default = true\nqueues.urgent = { priority = 1, per_user.max_jobs = 3 }");
  pool.add({"n"});
  pool.submit(Work("ana").times(4).runs(10h));
  pool.run(9h);
  const JobId patient = pool.queue(Work("ben").set("JobPrio", "1000000").times(4));
  pool.submit(inQueue("urgent").times(4));
  EXPECT_TRUE(says(pool.why(patient), "has jobs in a queue of higher priority"));
  pool.run(2h);
  EXPECT_EQ(pool.running("ana"), 3);
  EXPECT_EQ(pool.running("ben"), 1);
}

TEST(Queues, AreIgnoredWithAWarningWhereThereAreNone) {
  Scenario pool;
  pool.add({"n"});
  const JobId job = pool.submit(inQueue("debug"));
  EXPECT_TRUE(says(pool.warnings.at(0), "this pool has no queues"));
  EXPECT_TRUE(pool.isRunning(job) && queuedValue(pool, job, "BatchQueue").isUndefined());
}

TEST(Caps, HoldHoweverAUserLabelsTheJobs) {
  Scenario pool("groups.a.weight = 1\nusers.'*'.max_cpus = 3\nusers.ben.max_jobs = 1");
  pool.add({"n[1-4]"});
  pool.queue(Work("ana").times(9));
  pool.queue(Work("ana").text("AcctGroup", "a").times(9));
  pool.queue(Work("ana").set("NiceUser", "true").times(9));
  const JobId capped = pool.submit(Work("ben").times(9));
  EXPECT_EQ(pool.running("ana"), 3);
  EXPECT_EQ(pool.running("ben"), 1);
  EXPECT_TRUE(says(pool.why(proc(capped, 1)), "cap of user ben: 1 of 1 job is in use"));
  EXPECT_TRUE(pool.reservedNodes().empty());
  EXPECT_TRUE(says(refusalOf(pool, Work("cy").set("Exclusive", "true")), "the cap of user cy is 3 CPUs"));
}

TEST(Caps, AGangAtItsCapIsNotSaidToLackNodes) {
  Scenario pool("users.ana.max_cpus = 2");
  pool.add({"n[1-2]"});
  pool.submit(Work("ana"));
  const std::string why = pool.why(pool.submit(Work("ana").gang(2)));
  EXPECT_TRUE(says(why, "cap of user ana"));
  EXPECT_TRUE(says(why, ": free."));
}

TEST(Caps, CountWholeNodesAndReserveNothingForAJobAtItsCap) {
  Scenario pool("users.ana.max_cpus = 6");
  pool.add({"n[1-2]"});
  const JobId first = pool.submit(Work("ana").set("Exclusive", "true").times(2));
  pool.submit(Work("ben").times(8));
  EXPECT_EQ(pool.running("ana"), 1);
  EXPECT_EQ(pool.running("ben"), 4);
  EXPECT_TRUE(says(pool.why(proc(first, 1)), "4 of 6 CPUs are in use, and it needs 4"));
}

TEST(Caps, OnGpusKeepBackNoJobWithoutOne) {
  Scenario pool("users.ana.max_gpus = 2");
  pool.add({"n", "tests/topologies/two-packages-4gpus.xml"});
  const JobId first = pool.submit(Work("ana").gpus(1).times(4).runs(1h));
  EXPECT_EQ(pool.running("ana"), 2);
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("ana"))));
  pool.run(90min);
  EXPECT_EQ(pool.job(proc(first, 3)).started, 1h);
}

TEST(Groups, OfAMemberAreChargedWhateverTheJobSays) {
  Scenario pool("groups.lab = { quota = 2, members = '@lab', sub.weight = 1 }\ngroups.other.members = 'ben'");
  pool.add({"n[1-4]"});
  const Work member = Work("ana").text("UnixGroups", "ana,lab");
  for (const Work& work :
       {member, Work(member).text("AcctGroup", "made-up"), Work(member).text("AcctGroup", "other"),
        Work(member).text("AccountingGroup", "other.ben"),
        Work(member).set("AcctGroup", R"(TARGET.Cpus =?= undefined ? "lab" : "other")")}) {
    const JobId job = pool.submit(work);
    EXPECT_EQ(queuedValue(pool, job, "AcctGroup").string(), "lab");
    EXPECT_EQ(queuedValue(pool, job, "AccountingGroup").string(), "lab.ana");
  }
  EXPECT_EQ(pool.running("ana"), 2);
}

TEST(Groups, ThatAreRefusedPassNoStartRule) {
  Scenario pool("groups.lab = { members = 'ana', sub.weight = 1 }");
  pool.add(
      {.names = "n",
       .attributes = {
           {"Start",
            R"(regexp("^lab", TARGET.AcctGroup ?: "") || regexp("^lab", TARGET.AccountingGroup ?: ""))"}}});
  pool.submit(Work("ben").text("AcctGroup", "lab.sub"));
  pool.submit(Work("ben").text("AcctGroup", "x").text("AccountingGroup", "lab.ben"));
  const JobId rows = pool.submit(Work("ben").column("AcctGroup", {"\"x\"", "\"lab\"", "\"lab\"", "\"y\""}));
  EXPECT_EQ(pool.running("ben"), 0);
  EXPECT_TRUE(queuedValue(pool, proc(rows, 2), "AcctGroup").isUndefined());
  EXPECT_EQ(queuedValue(pool, proc(rows, 3), "AcctGroup").string(), "y");
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("ana"))));
}

TEST(Bars, KeepWaitingJobsFromStartingAndSurviveARestart) {
  Scenario pool;
  pool.add({"n"});
  const JobId first = pool.submit(Work("ana").times(8).runs(1h));
  pool.policy->setBar("ana", "mining");
  pool.pass();
  pool.restart();
  pool.run(90min);
  EXPECT_EQ(pool.running("ana"), 0);
  EXPECT_TRUE(says(pool.why(proc(first, 4)), "its owner ana is barred by an admin (mining)"));
  pool.policy->setBar("ana", std::nullopt);
  pool.pass();
  EXPECT_EQ(pool.running("ana"), 4);
}

TEST(TimeLimits, ThatChangeAtTheStartAreNotPlannedWith) {
  Scenario pool;
  pool.add({"n"});
  pool.submit(Work("ana").limit(1h));
  pool.submit(Work("ben").gang(4));
  EXPECT_FALSE(pool.isRunning(
      pool.submit(Work("cy").set("MaxRuntime", "NumJobStarts > 0 ? 999999 : 5").set("NumJobStarts", "0"))));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("dan").set("MaxRuntime", "5 + ProcId"))));
}

TEST(AdvanceReservations, LetOthersBackfillUpToThemAndReturnAfterwards) {
  Scenario pool;
  pool.add({"n1"});
  pool.policy->addAdvanceReservation(courseOf(pool, 2h, 1h), pool.now());
  const JobId tooLong = pool.submit(Work("ana").limit(3h).runs(3h));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("ben").limit(2h).runs(2h))));
  EXPECT_FALSE(pool.isRunning(tooLong));
  EXPECT_TRUE(says(pool.why(tooLong), "waits until after the reservation course"));
  pool.run(130min);
  pool.restart();
  const JobId brief = pool.submit(Work("ben").limit(1min).runs(1min));
  EXPECT_TRUE(says(pool.why(brief), "waits for nodes that are reserved for course"));
  EXPECT_TRUE(pool.isRunning(pool.submit(student().runs(10min))));
  pool.run(2h);
  EXPECT_EQ(pool.job(tooLong).started, 3h);
  EXPECT_EQ(pool.job(brief).started, 3h);
  EXPECT_TRUE(pool.policy->advanceReservations().empty());
}

TEST(AdvanceReservations, GatherRoomForTheirUsersGangBehindOthersReservations) {
  Scenario pool;
  pool.add({"n[1-2]"});
  pool.policy->addAdvanceReservation(courseOf(pool, 0h, 10h), pool.now());
  pool.submit(Work("ana").times(4));
  pool.queue(Work("ben").cpus(4));
  pool.submit(Work("sam").text("UnixGroups", "class").times(400).runs(10min, 10min));
  const JobId gang = pool.submit(student().gang(4));
  pool.run(1h);
  EXPECT_EQ(pool.nodesOf(gang), "n1");
}

TEST(AdvanceReservations, EvictAJobThatWasLetInOnAGuessOnlyWhenTheyAreNeeded) {
  Scenario pool;
  pool.add({"n1"});
  const JobId earlier = pool.submit(Work("ana"));
  pool.run(1h);
  pool.policy->addAdvanceReservation(courseOf(pool, 48h, 2h), pool.now());
  const JobId guessed = pool.submit(Work("ben").cpus(3));
  pool.run(49h);
  EXPECT_TRUE(pool.isRunning(guessed));
  const JobId own = pool.submit(student().cpus(3));
  pool.run(1min);
  EXPECT_TRUE(pool.isRunning(own) && pool.isRunning(earlier));
  EXPECT_EQ(pool.evictions, 1);
}

TEST(AdvanceReservations, ThatAreWeeklyKeepTheirTimeOfDay) {
  const char* zone = std::getenv("TZ");
  const std::string before = zone != nullptr ? zone : "";
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const AdvanceReservation course{.first = {Scenario::epoch, Scenario::epoch + 2h},
                                  .weekly = true,
                                  .lastStart = Scenario::epoch + 24h * 7 * 60 + 2h};
  int periods = 0;
  for (auto period = course.periodAt(Scenario::epoch); period;
       period = course.periodAt(period->until), ++periods) {
    EXPECT_EQ(formatTime(period->from).substr(11), formatTime(Scenario::epoch).substr(11));
    EXPECT_EQ(course.periodAt(period->until - 1ms), period);
  }
  EXPECT_EQ(periods, 61);
  const Time fifth = Scenario::epoch + 24h * 7 * 4;
  EXPECT_EQ(course.firstOverlap({.first = {fifth - 1h, fifth + 1h}}, Scenario::epoch), fifth);
  EXPECT_FALSE(course.firstOverlap({.first = {fifth + 4h, fifth + 9h}, .weekly = true}, Scenario::epoch));
  zone != nullptr ? setenv("TZ", before.c_str(), 1) : unsetenv("TZ");
  tzset();
}

// Books of the test's own say whether a rule was ever broken, and that no job was left behind.
TEST(SiteRules, HoldAtEveryMomentOfARandomWorkload) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); };
    Scenario pool(R"(users."*".max_cpus = 6
                     groups.g = { max_jobs = 3, members = "u0, u1" }
                     queues.all.default = true
                     queues.fast = { nodes = "n[1-2]", priority = 5, max_time = "2h" })");
    pool.add({"n[1-4]"});
    AdvanceReservation course = courseOf(pool, 10h, 30h);
    course.users = {"u3"};
    course.weekly = true;
    pool.policy->addAdvanceReservation(course, pool.now());
    for (int step = 0; step < 150; ++step) {
      const auto length = 10min * (1 + pick(12));
      Work work =
          inQueue(pick(3) == 0 ? "fast" : "all", "u" + std::to_string(pick(4))).limit(length).runs(length);
      pool.submit(pick(3) == 0 ? work.gang(2 + pick(3)) : work.cpus(1 + pick(2)).times(2));
      pool.run(10min * pick(step % 10 == 0 ? 80 : 4));
      if (pick(30) == 0) pool.restart();
    }
    pool.run(24h * 14);
    for (const auto& [id, job] : pool.jobs) {
      ASSERT_TRUE(job.done) << "seed " << seed << ", job " << id.text();
      std::size_t cpus = 0;
      int ofGroup = 0;
      for (const auto& [otherId, other] : pool.jobs) {
        if (*other.started > *job.started || *other.started + other.length <= *job.started) continue;
        ofGroup += other.user <= "u1" ? 1 : 0;
        for (const Slot& slot : other.placement) cpus += other.user == job.user ? slot.cpus.size() : 0;
      }
      EXPECT_LE(cpus, 6U);
      EXPECT_LE(ofGroup, 3);
      const Time start = Scenario::epoch + *job.started;
      for (const Slot& slot : job.placement) {
        EXPECT_TRUE(slot.node <= "n2" || queuedValue(pool, id, "BatchQueue").string() == "all");
        EXPECT_TRUE(slot.node != "n1" || job.user == "u3" ||
                    start + job.length <= course.periodAt(start)->from);
      }
    }
  }
}

}  // namespace
}  // namespace gangway
