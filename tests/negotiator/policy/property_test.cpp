// Random pools and jobs. Scenario checks after every pass that nothing is given twice and no gang is partial;
// the tests here add a naive oracle for what matches and what fits.
#include <fmt/core.h>

#include <random>

#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

class Seeded : public testing::TestWithParam<unsigned> {
 protected:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  bool oneIn(int times) { return between(1, times) == 1; }

  void addNodes(Scenario& pool) {
    constexpr std::array topologies{"core:2 pu:1", "core:4 pu:2", "pack:2 numa:1 core:3 pu:1",
                                    "pack:2 numa:1 l3:2 core:2 pu:1"};
    for (int node = between(3, 7); node > 0; --node) {
      Machines machine{fmt::format("n{}", node), topologies.at(random_() % topologies.size()),
                       4 * between(1, 4)};
      machine.attributes["Rack"] = std::to_string(between(1, 2));
      if (oneIn(5)) machine.attributes["Start"] = R"(Owner != "u1")";
      if (oneIn(3)) machine.resources["fpga"] = between(1, 2);
      pool.add(machine);
    }
  }

  // Without `parts`, only jobs that the oracle can judge.
  Work work(bool parts) {
    constexpr std::array requirements{"Rack == 1",
                                      "Memory > 5000",
                                      R"(Machine != "n2")",
                                      "Rack == MY.RequestCpus",
                                      R"x(Rack == eval("RequestCpus"))x",
                                      R"(TARGET["Rack"] != MY["RequestCpus"])"};
    Work work(fmt::format("u{}", between(1, 4)));
    const auto length = std::chrono::seconds(oneIn(2) ? between(1, 60) : between(60, 7200));
    work.cpus(oneIn(2) ? 1 : between(1, 5))
        .gib(between(0, 5))
        .runs(length)
        .text("Cmd", std::to_string(between(1, 3)));
    if (oneIn(3)) work.limit(length * between(1, 4));
    // The last two are evaluated anew each second, which would be too slow in the tests that run for days.
    if (oneIn(3)) work.needs(requirements.at(random_() % (requirements.size() - (parts ? 2 : 0))));
    if (oneIn(6)) work.set("Rank", "Rack");
    if (oneIn(6)) work.set("JobPrio", std::to_string(between(-2, 2)));
    if (oneIn(8)) work.set("Exclusive", "true");
    if (oneIn(8)) work.set("RequestFpga", "1");
    if (parts && oneIn(8)) work.text("ConcurrencyLimits", fmt::format("licence:{}", between(1, 3)));
    if (oneIn(2)) return work.times(parts ? static_cast<std::uint32_t>(between(1, 6)) : 1);
    work.gang(between(1, 9));
    if (oneIn(3)) work.perNode(between(1, 3));
    if (parts && oneIn(4)) work.column("RequestCpus", {"1", "2"});
    return work;
  }

  static std::string config(bool evict) {
    return fmt::format(
        "limits.licence = 3\nswitches = {{ a.nodes = 'n[1-2]', b.nodes = 'n[3-5]' }}\n"
        "[scheduling]\nmake_room = '{}'\nevict_gangs = true\noverdue_after = '6h'",
        evict ? "evict" : "drain");
  }

  std::mt19937 random_{GetParam()};
};

// Evaluates everything afresh for each node, and counts slots one by one.
bool naivelyFits(const Scenario& pool, const classad::Ad& job) {
  const auto amount = [](const classad::Ad& ad, const char* name) {
    return ad.get(name).integer().value_or(0);
  };
  const std::int64_t perNode = amount(job, "SlotsPerNode");
  std::vector<std::int64_t> capacities;
  for (const auto& [name, offer] : pool.offers) {
    const classad::Ad free = pool.policy->nodeAd(name);
    classad::Ad node = free;
    node.set("Memory", free.get("TotalMemory"));
    if (job.find("Requirements") != nullptr && !job.get("Requirements", {&node}).isTrue()) continue;
    if (!node.get("Start", {&job}).isTrue() || (job.get("Exclusive").isTrue() && amount(free, "NumJobs") > 0))
      continue;
    std::int64_t slots = 0;
    while ((slots + 1) * amount(job, "RequestCpus") <= amount(free, "Cpus") &&
           (slots + 1) * amount(job, "RequestMemory") <= amount(free, "Memory") &&
           (slots + 1) * amount(job, "RequestFpga") <= amount(free, "fpga")) {
      ++slots;
    }
    capacities.push_back(slots);
  }
  std::ranges::sort(capacities, std::greater{});
  std::int64_t left = std::max<std::int64_t>(amount(job, "MaxHosts"), 1);
  for (const auto capacity : capacities) {
    const std::int64_t here = std::min(left, perNode > 0 ? perNode : capacity);
    if (here <= capacity) left -= here;
  }
  return left == 0;
}

TEST_P(Seeded, ALoneJobStartsExactlyWhenTheOracleSaysThatItFits) {
  Scenario pool(config(false));
  addNodes(pool);
  for (int step = 0; step < 60 && !HasFailure(); ++step) {
    const Work next = work(false);
    const bool fits = naivelyFits(pool, next.ad);
    const JobId job = pool.submit(next);
    ASSERT_EQ(pool.isRunning(job), fits) << "step " << step;
    std::map<std::string, std::int64_t> perNode;
    for (const Slot& slot : pool.job(job).placement) ++perNode[slot.node];
    const auto wanted = next.ad.get("SlotsPerNode").integer();
    EXPECT_TRUE(!wanted ||
                std::ranges::count_if(perNode, [&](auto& entry) { return entry.second != *wanted; }) <= 1);
    pool.policy->dequeue(JobRange::of(job));
    pool.run(std::chrono::seconds(between(0, 900)));
  }
}

TEST_P(Seeded, EveryFeasibleJobFinishesThroughDrainsOutagesAndRestarts) {
  Scenario pool(config(GetParam() % 2 == 0));
  addNodes(pool);
  std::set<ClusterId> impossible;
  for (int step = 0; step < 50 && !HasFailure(); ++step) {
    const JobId job = pool.submit(work(true));
    if (!pool.warnings.empty()) impossible.insert(job.cluster);
    const std::string node = fmt::format("n{}", between(1, 3));
    if (oneIn(15))
      pool.policy->drain(node, {"", pool.now() + 1h * between(0, 2), pool.now() + 3h}, pool.now());
    if (oneIn(15)) pool.policy->nodeDown(node, pool.now());
    if (oneIn(15)) pool.restart();
    pool.pass();
    pool.run(std::chrono::seconds(between(0, 900)));
  }
  pool.restart();
  pool.run(24h * 30);
  for (const auto& [id, job] : pool.jobs) {
    EXPECT_EQ(job.done, !impossible.contains(id.cluster)) << id.text();
    EXPECT_LE(job.starts, 8) << id.text() << " thrashes";
  }
}

TEST_P(Seeded, NoJobStarvesWhileOthersKeepThePoolFull) {
  Scenario pool(config(GetParam() % 2 == 0));
  addNodes(pool);
  // More than the pool can do in the time, and of lengths that make every guess wrong.
  pool.submit(Work("stream").gib(1).times(3000).runs(10min, 3h));
  pool.submit(Work("trickle").cpus(2).times(1500).runs(20min, 1h).limit(2h));
  std::vector<JobId> feasible;
  for (int step = 0; step < 6; ++step) {
    const JobId job = pool.submit(work(true));
    if (pool.warnings.empty()) feasible.push_back(job);
    pool.run(20min);
  }
  pool.run(40h);
  ASSERT_GT(pool.policy->standings(pool.now()).back().waiting, 0);
  for (const JobId job : feasible) EXPECT_TRUE(pool.job(job).started) << job.text() << " " << pool.why(job);
}

// Ways to compare a node's Rack with a job's Want in which the text of the expression does not name both.
constexpr std::array hiddenInJob{R"(Rack == eval("Want"))",
                                 R"(EVAL("Rack") == Want)",
                                 R"(eval(strcat("Rack == ", Want)))",
                                 R"(eval(Rule))",
                                 R"(eval(TARGET.Question))",
                                 R"x(eval("eval(\"Rack == Want\")"))x",
                                 R"(TARGET["Rack"] == MY["Want"])",
                                 R"(Rack == self.Want)",
                                 R"((TARGET).Rack == Want)",
                                 R"(Rack == [a = 1].Want)",
                                 R"(Rack == Nested[strcat("Wa", "nt")])",
                                 R"(TARGET.Hidden == Want)",
                                 R"(countMatches(eval(text), {[text = "Rack == Want"]}) == 1)"};
constexpr std::array hiddenInNode{R"(eval("Want") == Rack)", R"(eval(Question))", R"(eval(TARGET.Rule))",
                                  R"(TARGET["Want"] == MY["Rack"])", R"(Hidden == (TARGET).Want)"};

TEST_P(Seeded, JobsGoWhereAFreshEvaluationSendsThemHoweverItsInputsAreHidden) {
  const auto check = [&](const char* attribute, const std::string& expression) {
    SCOPED_TRACE(fmt::format("{} = {}", attribute, expression));
    const bool ofNode = std::string_view(attribute) == "Start";
    Scenario pool;
    for (int node = 0; node < 4; ++node) {
      Machines machine{fmt::format("n{}", node), "core:8 pu:1"};
      machine.attributes = {{"Rack", std::to_string(1 + (node + GetParam()) % 3)},
                            {"Hidden", R"(eval("Rack"))"},
                            {"Question", R"("Rack == Want")"}};
      if (ofNode) machine.attributes["Start"] = expression;
      pool.add(machine);
    }
    Work work;
    work.text("Rule", "Rack == Want").set("Nested", "[a = 1]");
    if (!ofNode) work.set(attribute, expression);
    std::vector<std::string> wants(4);
    for (std::string& want : wants) want = std::to_string(between(1, 3));
    pool.submit(Work(work).column("Want", wants));
    for (int more = 0; more < 2; ++more) pool.submit(work.set("Want", std::to_string(between(1, 3))));
    for (const auto& [id, job] : pool.jobs) {
      ASSERT_TRUE(pool.isRunning(id)) << pool.why(id);
      EXPECT_EQ(pool.policy->nodeAd(pool.nodesOf(id)).get("Rack").integer(),
                job.jobs.cluster->ad(id.proc).get("Want").integer());
    }
  };
  for (const char* expression : hiddenInJob) {
    check("Requirements", expression);
    check("Rank", expression);
  }
  for (const char* expression : hiddenInNode) check("Start", expression);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Seeded, testing::Range(1U, 21U));

}  // namespace
}  // namespace gangway
