// Where jobs go: matchmaking, carving, and the layout of gangs.

#include "core/topology/topology.hpp"
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

using Cpus = std::vector<std::uint32_t>;

std::string rankMap(const Scenario& pool, JobId gang) {
  std::string map;
  for (const Slot& slot : pool.job(gang).placement) map += slot.node;
  return map;
}

TEST(Matchmaking, HonoursRequirementsRankAndStart) {
  Scenario pool;
  pool.add({.names = "small", .gib = 4});
  pool.add({.names = "large", .gib = 64});
  pool.add({.names = "private", .gib = 128, .attributes = {{"Start", R"(TARGET.Owner == "ben")"}}});
  EXPECT_EQ(pool.nodesOf(pool.submit(Work().needs("Memory < 5000"))), "small");
  EXPECT_EQ(pool.nodesOf(pool.submit(Work().set("Rank", "Memory"))), "large");
  EXPECT_EQ(pool.nodesOf(pool.submit(Work("ben").set("Rank", "Memory"))), "private");
  EXPECT_EQ(pool.nodesOf(pool.submit(Work().set("Rank", R"(Machine == "small")"))), "small");
  EXPECT_FALSE(pool.isRunning(pool.submit(Work().needs("NoSuchAttribute > 1"))));
}

TEST(Matchmaking, TellsRowsApartByWhatTheirRequirementsRead) {
  Scenario pool;
  pool.add({"n[1-3]"});
  const JobId first = pool.submit(Work()
                                      .needs("Machine == Wanted")
                                      .set("Wanted", "Host")
                                      .column("Host", {R"("n3")", R"("n1")", R"("n3")", R"("n2")"}));
  const std::vector<std::string> expected{"n3", "n1", "n3", "n2"};
  for (ProcId row = 0; row < 4; ++row) EXPECT_EQ(pool.nodesOf(proc(first, row)), expected[row]);
  const JobId byProc = pool.submit(Work().needs(R"(Machine == strcat("n", ProcId + 1))").times(2));
  EXPECT_EQ(pool.nodesOf(byProc) + pool.nodesOf(proc(byProc, 1)), "n1n2");
}

TEST(Matchmaking, ReadsWaitingJobsAgainForANodeThatAsksMore) {
  Scenario pool;
  const JobId first = pool.submit(Work().column("Project", {R"("a")", R"("b")"}));
  const JobId custom = pool.submit(Work().set("Requestfpga", "1").text("Project", "b"));
  pool.add({.names = "n", .attributes = {{"Start", R"(Project == "b")"}}, .resources = {{"FPGA", 1}}});
  pool.pass();
  EXPECT_FALSE(pool.isRunning(first));
  EXPECT_TRUE(pool.isRunning(proc(first, 1)));
  EXPECT_EQ(pool.job(custom).placement.at(0).resources.at("FPGA"), 1);
  EXPECT_EQ(pool.policy->nodeAd("n").get("fpga").integer(), 0);
}

TEST(Matchmaking, FollowsExpressionsThatReadTheTime) {
  Scenario pool;
  pool.add({"n"});
  const JobId job = pool.submit(Work().needs("time() >= " + std::to_string(unixSeconds(pool.now()) + 30)));
  EXPECT_TRUE(pool.warnings.empty());
  pool.run(1min);
  EXPECT_EQ(pool.job(job).started, 30s);
}

TEST(Matchmaking, SizesARequestByTheNode) {
  Scenario pool;
  pool.add({"n", "core:6 pu:1"});
  EXPECT_EQ(
      pool.job(pool.submit(Work().set("RequestCpus", "TARGET.TotalCpus / 2"))).placement.at(0).cpus.size(),
      3U);
}

TEST(Matchmaking, EditsLieOverTheJob) {
  Scenario pool;
  pool.add({"n"});
  const JobId job = pool.submit(Work().needs("false"));
  auto changes = std::make_shared<classad::Ad>();
  changes->set("Requirements", classad::Value(true));
  pool.policy->enqueue({pool.job(job).jobs.cluster, JobRange::of(job), changes}, pool.now());
  pool.pass();
  EXPECT_TRUE(pool.isRunning(job));
}

TEST(Backlog, DequeuesTheMiddleOfARange) {
  Scenario pool;
  const JobId first = pool.submit(Work().times(6));
  pool.policy->dequeue({first.cluster, 1, 2});
  pool.policy->dequeue({first.cluster, 5, 100});
  pool.add({"n", "core:8 pu:1"});
  pool.pass();
  for (ProcId row = 0; row < 6; ++row)
    EXPECT_EQ(pool.isRunning(proc(first, row)), row == 0 || row == 3 || row == 4);
}

TEST(Packing, FillsOneNodeBeforeTheNextAndSparesSpecialOnes) {
  Scenario pool;
  pool.add({.names = "a", .resources = {{"fpga", 1}}});
  pool.add({"c,b"});
  const JobId first = pool.submit(Work().times(5));
  EXPECT_EQ(pool.nodesOf(proc(first, 3)), "b");
  EXPECT_EQ(pool.nodesOf(proc(first, 4)), "c");
  EXPECT_EQ(pool.freeCpus("a"), 4);
}

TEST(Binding, KeepsSlotsWithinDomainsAndDomainsWhole) {
  Scenario pool;
  pool.add({"n", "pack:2 numa:1 l3:2 core:4 pu:2"});
  const auto cpus = [&](int count) { return pool.job(pool.submit(Work().cpus(count))).placement.at(0).cpus; };
  EXPECT_EQ(cpus(1), Cpus({0}));
  EXPECT_EQ(cpus(4), Cpus({4, 5, 6, 7}));
  EXPECT_EQ(cpus(2), Cpus({1, 2}));
  EXPECT_EQ(cpus(6), Cpus({8, 9, 10, 11, 12, 13}));
  EXPECT_EQ(cpus(3), Cpus({3, 14, 15}));
}

TEST(Binding, GivesAGangOneDomainWithRanksInOrder) {
  Scenario pool;
  pool.add({"n", "pack:2 numa:1 core:4 pu:1"});
  pool.submit(Work().cpus(2));
  const Placement placement = pool.job(pool.submit(Work().gang(3))).placement;
  for (std::uint32_t rank = 0; rank < 3; ++rank) EXPECT_EQ(placement.at(rank).cpus, Cpus({4 + rank}));
}

TEST(Binding, GivesGpusNearTheCores) {
  const std::string file = "tests/topologies/two-packages-4gpus.xml";
  const Topology topology = readTopology(pretendTopology(file));
  Scenario pool;
  pool.add({"n", file});
  const JobId first = pool.submit(Work().gpus(1).times(5));
  for (ProcId row = 0; row < 4; ++row) {
    const Slot& slot = pool.job(proc(first, row)).placement.at(0);
    EXPECT_EQ(topology.gpus[slot.gpus.at(0)].nearNuma, Cpus({topology.cpus[slot.cpus.at(0)].numa}));
  }
  EXPECT_FALSE(pool.isRunning(proc(first, 4)));
}

TEST(Binding, GivesOnlyGpusThatMeetRequireGpus) {
  const std::string file = "tests/topologies/two-packages-4gpus.xml";
  Scenario pool;
  pool.add({"n", file});
  const std::string third = "Id == \"" + readTopology(pretendTopology(file)).gpus.at(2).device + "\"";
  const JobId first = pool.submit(Work().gpus(1).set("RequireGPUs", third).times(2).runs(1h));
  EXPECT_EQ(pool.job(first).placement.at(0).gpus, Cpus({2}));
  pool.run(1h);
  EXPECT_EQ(pool.job(proc(first, 1)).started, 1h);
  pool.submit(Work().gpus(1).set("RequireGPUs", "Capability > 99"));
  EXPECT_TRUE(says(pool.warnings.at(0), "require_gpus = Capability > 99 rules out every node"));
}

TEST(Gangs, GoOnTheFewestNodesWithTheTightestFit) {
  Scenario pool;
  pool.add({"a,b", "core:2 pu:1"});
  pool.add({"c,d", "core:8 pu:1"});
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(2))), "aa");
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(11))), "ccccccccddd");
}

TEST(Gangs, PreferLikeHardware) {
  Scenario pool;
  pool.add({"a", "pack:2 numa:1 core:2 pu:1"});
  pool.add({"b,c"});
  EXPECT_EQ(pool.nodesOf(pool.submit(Work().gang(8))), "b,c");
}

constexpr const char* twoLevels = R"(
  [switches]
  leaf1.nodes = "n[1-2]"
  leaf2.nodes = "n[3-5]"
  leaf3.nodes = "n[6-7]"
  leaf4.nodes = "n[8-9]"
  left.switches = "leaf[1,3]"
  right.switches = "leaf[2,4]"
)";

TEST(Gangs, GoUnderTheLowestSwitch) {
  Scenario pool(twoLevels);
  pool.add({"n[1-9]", "core:1 pu:1"});
  const JobId three = pool.submit(Work().gang(3));
  EXPECT_EQ(pool.nodesOf(three), "n[3-5]");
  EXPECT_EQ(pool.nodesOf(pool.submit(Work().gang(4))), "n[1-2,6-7]");
}

TEST(Gangs, NumberRanksAlongTheNetwork) {
  Scenario pool(twoLevels);
  pool.add({"n[1-9]", "core:1 pu:1"});
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(9))), "n1n2n6n7n3n4n5n8n9");
}

TEST(Gangs, KeepDifferentPartsUnderOneSwitch) {
  Scenario pool(twoLevels);
  pool.add({"n[1-9]", "core:1 pu:1"});
  EXPECT_EQ(pool.nodesOf(pool.submit(
                Work().gang(1).column("MaxHosts", {"1", "2"}).column("RequestMemory", {"1", "2"}))),
            "n[3-5]");
}

TEST(Gangs, PutExactlySlotsPerNodeOnEachButTheLast) {
  Scenario pool;
  pool.add({"a", "core:1 pu:1"});
  pool.add({"b,c"});
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(7).perNode(3))), "bbbccca");
}

TEST(Gangs, SpreadEvenlyOverNodeCount) {
  Scenario pool;
  pool.add({"a,b,c,d,e"});
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(6).set("NodeCount", "4"))), "aabbcd");
}

TEST(Gangs, ShareOutWhatTheyAskOfEachNode) {
  Scenario pool;
  pool.add({"a,b"});
  const Work work = Work().gang(5).set("MemoryPerNode", "6000").set("CpusPerNode", "1");
  const JobId first = pool.submit(work);
  std::vector<std::pair<std::size_t, std::int64_t>> shares;
  for (const Slot& slot : pool.job(first).placement) shares.emplace_back(slot.cpus.size(), slot.memory.count);
  EXPECT_EQ(shares, (decltype(shares){{2, 2000}, {1, 2000}, {1, 2000}, {2, 3000}, {1, 3000}}));

  const JobId second = pool.submit(Work().gang(1).set("MemoryPerNode", "3000"));
  EXPECT_FALSE(pool.isRunning(second)) << "a core is free, but too little memory";
  pool.restart();
  pool.end(first);
  pool.pass();
  EXPECT_TRUE(pool.isRunning(second));
  EXPECT_TRUE(says(pool.why(pool.submit(Work().gang(2).set("GPUsPerNode", "1"))), "gpus = 1 for each node"));
}

TEST(Gangs, ShareOutWholeNodes) {
  Scenario pool;
  pool.add({"a"});
  const JobId job = pool.submit(Work().gang(3).set("Exclusive", "true").set("WholeNodes", "true"));
  std::vector<std::pair<std::size_t, std::int64_t>> shares;
  for (const Slot& slot : pool.job(job).placement) shares.emplace_back(slot.cpus.size(), slot.memory.count);
  EXPECT_EQ(shares, (decltype(shares){{2, 2731}, {1, 2731}, {1, 2730}}));
}

TEST(Gangs, LeaveAPartTheOnlyNodeThatItCanUse) {
  Scenario pool;
  pool.add({"a,b"});
  EXPECT_EQ(rankMap(pool, pool.submit(
                              Work().gang(1).cpus(4).column("Requirements", {"true", R"(Machine == "a")"}))),
            "ba");
}

TEST(Gangs, OfAllNodesTakeThoseThatMatchAtSubmit) {
  Scenario pool;
  pool.add({"a,b,c,d"});
  pool.policy->nodeDown("d", pool.now());
  EXPECT_EQ(rankMap(pool, pool.submit(
                              Work().gang(1).set("AllNodes", "true").perNode(2).needs(R"(Machine != "b")"))),
            "aacc");
  EXPECT_THROW(pool.submit(Work().gang(1).set("AllNodes", "true").needs("false")), Error);
}

TEST(Gangs, OfTooManySlotsOrNoneAreRefused) {
  Scenario pool;
  pool.add({"a"});
  EXPECT_THROW(pool.submit(Work().gang(40'000).times(2)), Error);
  EXPECT_THROW(pool.submit(Work().gang(1).set("MaxHosts", "9223372036854775807").times(2)), Error);
  EXPECT_THROW(pool.submit(Work().gang(0)), Error);
}

TEST(Exclusive, TakesWholeNodes) {
  Scenario pool;
  pool.add({"a,b,c"});
  pool.submit(Work());
  const JobId single = pool.submit(Work().set("Exclusive", "true"));
  EXPECT_EQ(pool.job(single).placement.at(0).cpus.size(), 4U);
  EXPECT_EQ(rankMap(pool, pool.submit(Work().gang(2).set("Exclusive", "true"))), "cc");
  pool.restart();
  pool.submit(Work("ben").times(9));
  EXPECT_EQ(pool.running("ben"), 3);
}

TEST(Nodes, KeepTheirJobsWhenTheyComeBackSmaller) {
  Scenario pool;
  pool.add({"n"});
  const JobId first = pool.submit(Work().times(5));
  pool.policy->nodeDown("n", pool.now());
  EXPECT_EQ(pool.policy->nodeAd("n").get("State").string(), "Absent");
  NodeOffer smaller = pool.offers.at("n");
  smaller.topology = pretendTopology("core:2 pu:1");
  pool.policy->nodeUp(smaller, pool.now());
  for (ProcId row = 0; row < 3; ++row) {
    EXPECT_FALSE(pool.isRunning(proc(first, 4)));
    pool.end(proc(first, row));
    pool.pass();
  }
  EXPECT_TRUE(pool.isRunning(proc(first, 4)));
}

}  // namespace
}  // namespace gangway
