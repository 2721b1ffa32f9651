// Thousands of jobs that all differ, in the node that they name or behind one limit, cost no more each than a
// few do.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "core/classad/budget.hpp"
#include "negotiator/policy/pass.hpp"
#include "negotiator/policy/state.hpp"
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

TEST(ManyKinds, JobsThatEachNameTheirNodeCostTheSameInAnyPool) {
  for (const char* form :
       {R"(Machine == strcat("NODE", ProcId))", R"(Name =?= strcat("slot1@node", ProcId))",
        R"(TARGET.Cpus > 0 && stringListIMember(TARGET.Machine, strcat("gone, node", ProcId)))"}) {
    std::vector<std::size_t> workOfJob;
    for (const std::uint32_t nodes : {3U, 30U, 300U}) {
      Scenario pool;
      pool.add({.names = fmt::format("node[0-{}]", nodes - 1), .topology = "core:1 pu:1"});
      const classad::WorkMeter meter;
      const JobId first = pool.submit(Work().needs(form).times(nodes));
      workOfJob.push_back(meter.work() / nodes);
      for (ProcId job = 0; job < nodes; ++job)
        ASSERT_EQ(pool.nodesOf(proc(first, job)), fmt::format("node{}", job)) << form;
    }
    EXPECT_LE(workOfJob.back(), workOfJob.front() * 3 / 2) << form;
  }
}

// ifThenElse() hides the names from the matcher, which then judges every node.
TEST(ManyKinds, NamingNodesChangesNoDecision) {
  const std::vector<std::string> forms{R"(Machine == "N{0}")",
                                       R"(Machine =?= "N{0}")",
                                       R"("n{0}" == TARGET.Machine || Name == "slot1@n{1}")",
                                       R"(member(Machine, {{"n{0}", "n{1}", "n{2}"}}) && Machine != "n{1}")",
                                       R"(stringListMember(Machine, "n{0}, n{1},n{2}"))",
                                       R"(Machine == "n{0}" || Memory > 0)",
                                       R"(!(Machine == "n{0}"))",
                                       R"(Machine == Name || Machine == Wanted)"};
  const auto play = [&](std::uint32_t seed, bool hidden) {
    std::mt19937 random(seed);
    Scenario pool;
    pool.add({"n[0-9]"});
    for (int step = 0; step < 40; ++step) {
      if (step == 20) pool.add({"n[10-11]"});
      const auto a = random() % 12;
      const auto b = random() % 12;
      const auto c = random() % 12;
      const std::string form = fmt::format(fmt::runtime(forms[random() % forms.size()]), a, b, c);
      Work work(random() % 2 == 0 ? "ana" : "ben");
      work.text("Wanted", fmt::format("n{}", c))
          .needs(hidden ? "ifThenElse(true, " + form + ", false)" : form);
      work.cpus(static_cast<int>(1 + random() % 4)).runs(1min * (1 + random() % 9));
      if (random() % 4 == 0) work.gang(2);
      pool.submit(work);
      pool.run(10s);
    }
    pool.run(3h);
    return pool.log;
  };
  for (std::uint32_t seed = 1; seed <= 5; ++seed) {
    const std::string log = play(seed, false);
    EXPECT_TRUE(says(log, "match "));
    EXPECT_EQ(log, play(seed, true)) << "seed " << seed;
  }
}

TEST(ManyKinds, APassStepsOverAFewOfThoseThatWaitForALimit) {
  for (const std::int64_t licences : {0, 1}) {
    for (const std::uint32_t kinds : {10U, 100U, 1000U}) {
      Scenario nodes("[limits]\nlicence = " + std::to_string(licences));
      nodes.add({"node1"});
      policy::State state(nodes.config);
      state.pool.offer(nodes.offers.at("node1"), nodes.now());
      const Work work = Work().text("ConcurrencyLimits", "licence").set("RequestMemory", "1 + ProcId");
      const auto cluster = std::make_shared<const Cluster>(
          Cluster{ClusterId{1}, kinds, std::make_shared<classad::Ad>(work.ad)});
      state.unread.add({{cluster, {cluster->id, 0, kinds}}, nodes.now()}, nodes.now());
      EXPECT_EQ(std::ssize(policy::runPass(state, nodes.now(), SIZE_MAX).matches), licences);
      const policy::Account& account = state.accounts.all().front();
      EXPECT_EQ(account.waiting, kinds - licences);
      EXPECT_LE(state.backlog.queue(account).size(), 8U);

      state.running.finish({cluster->id, 0}, true, nodes.now());
      EXPECT_EQ(std::ssize(policy::runPass(state, nodes.now(), SIZE_MAX).matches), licences);
      EXPECT_LE(state.backlog.queue(account).size(), 8U);
    }
  }
}

TEST(ManyKinds, ThoseThatWaitForALimitStartInTheirOrder) {
  Scenario pool("[limits]\nlicence = 3");
  pool.add({"node[1-2]"});
  std::vector<JobId> jobs;
  for (int kind = 0; kind < 60; ++kind) {
    const char* limits = kind % 5 == 4 ? "licence:3" : "licence";
    jobs.push_back(pool.queue(Work()
                                  .text("ConcurrencyLimits", limits)
                                  .set("RequestMemory", std::to_string(1 + kind))
                                  .runs(2h + kind * 1s)));
  }
  EXPECT_TRUE(pool.isRunning(pool.submit(Work())));
  EXPECT_TRUE(says(pool.why(jobs.back()), "waits for the concurrency limit licence"));
  EXPECT_EQ(pool.policy->explain(jobs.back(), pool.now())->ahead.at(0).jobs, 56);
  pool.run(200h);
  for (std::size_t at = 1; at < jobs.size(); ++at)
    EXPECT_LE(pool.job(jobs[at - 1]).started.value(), pool.job(jobs[at]).started.value()) << at;
}

TEST(ManyKinds, ThoseThatOnlyWholeNodesGaveGpusStartOnNodesWithoutAny) {
  Scenario pool("users.ana.max_gpus = 4");
  pool.add({"gpu[1-2]", "tests/topologies/two-packages-4gpus.xml"});
  pool.submit(Work("ana").gpus(4).limit(100h));
  for (int kind = 1; kind <= 20; ++kind)
    pool.submit(Work("ana").set("Exclusive", "true").set("RequestMemory", std::to_string(kind)));
  EXPECT_EQ(pool.running("ana"), 1);
  pool.add({"plain[1-20]"});
  pool.pass();
  EXPECT_EQ(pool.running("ana"), 21);
}

TEST(ManyKinds, TheLastOfThoseThatWaitedForALimitBackfills) {
  Scenario pool("[limits]\nlicence = 1");
  pool.add({"node[1-2]"});
  pool.submit(Work().cpus(4).limit(10h));
  const JobId holder = pool.submit(Work().text("ConcurrencyLimits", "licence").limit(10h));
  pool.submit(Work().cpus(2).limit(10h));
  const Work licensed = Work().text("ConcurrencyLimits", "licence").set("RequestMemory", "1 + ProcId");
  pool.submit(Work(licensed).cpus(3).times(100));
  const JobId small = pool.submit(Work(licensed).limit(1h));
  const JobId gang = pool.submit(Work().gang(8).set("JobPrio", "1"));
  EXPECT_FALSE(pool.isRunning(small));
  pool.end(holder);
  pool.pass();
  EXPECT_TRUE(says(pool.why(gang), "has a reservation"));
  EXPECT_TRUE(pool.isRunning(small));
}

TEST(ManyKinds, ASweepInManyRangesIsReadAgainInSlicesAndStartsNowhereMeanwhile) {
  constexpr std::uint32_t ranges = 13'000;
  Scenario pool;
  pool.policy = std::make_unique<Policy>(pool.config, 1'000'000);
  pool.add({.names = "node[1-2]", .topology = "core:1 pu:1"});
  const auto cluster = std::make_shared<const Cluster>(
      Cluster{ClusterId{1}, 2 * ranges, std::make_shared<classad::Ad>(Work().ad)});
  for (ProcId range = 0; range < ranges; ++range)
    pool.policy->enqueue({cluster, {cluster->id, 2 * range, 1}}, pool.now());
  pool.policy->ban(cluster->id, {"node1"}, pool.now());
  std::vector<Match> matches;
  int passes = 0;
  for (bool more = true; more; ++passes) {
    const Decisions decisions = pool.policy->pass(pool.now());
    matches.insert(matches.end(), decisions.matches.begin(), decisions.matches.end());
    more = decisions.nextPass == pool.now();
  }
  EXPECT_GT(passes, 1);
  ASSERT_EQ(matches.size(), 1U);
  EXPECT_EQ(matches[0].job.proc, 0U);
  EXPECT_EQ(matches[0].placement.at(0).node, "node2");
  EXPECT_EQ(pool.policy->waiting().size(), ranges - 1);
}

TEST(ManyKinds, TheFirstEndOfASweepRevisesItsOtherJobsInSlices) {
  Scenario pool;
  pool.policy = std::make_unique<Policy>(pool.config, 1'000'000);
  pool.add({.names = "node[1-10]", .topology = "core:100 pu:1"});
  const JobId first = pool.submit(Work().set("RequestMemory", "1").times(1000));
  const Time atFirst = pool.policy->expectedEnd(first).end;
  const auto revised = [&] {
    return std::ranges::count_if(pool.policy->expectedEnds(SIZE_MAX),
                                 [&](const ExpectedEnd& job) { return job.end != atFirst; });
  };
  const Time now = pool.now() + 10s;
  pool.policy->finished(first, true, now);
  EXPECT_EQ(revised(), 100);
  int passes = 1;
  while (pool.policy->pass(now).nextPass == now) ++passes;
  EXPECT_EQ(revised(), 999);
  EXPECT_GE(passes, 9);
}

TEST(ManyKinds, ThoseThatNoNodeCouldHoldAreJudgedAgainInSlices) {
  constexpr std::size_t slice = 2000;
  for (const std::uint32_t kinds : {10U, 100U, 1000U}) {
    Scenario pool;
    pool.add({.names = "node1", .attributes = {{"Rack", "-1"}}});
    pool.policy = std::make_unique<Policy>(pool.config, slice);
    pool.policy->nodeUp(pool.offers.at("node1"), pool.now());
    const JobId first = pool.queue(Work().needs("TARGET.Rack == ProcId").times(kinds));
    std::size_t longest = 0;
    std::vector<JobId> started;
    const auto settle = [&] {
      for (bool more = true; more;) {
        const classad::WorkMeter meter;
        const Decisions decisions = pool.policy->pass(pool.now());
        longest = std::max(longest, meter.work());
        for (const Match& match : decisions.matches) started.push_back(match.job);
        more = decisions.nextPass == pool.now();
      }
    };
    settle();
    longest = 0;
    pool.add({.names = "node2", .attributes = {{"Rack", std::to_string(kinds - 1)}}});
    settle();
    EXPECT_EQ(started, std::vector{proc(first, kinds - 1)});
    EXPECT_LT(longest, slice);
  }
}

}  // namespace
}  // namespace gangway
