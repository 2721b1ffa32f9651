// What the policy does to keep its passes short in a large pool must not show in its decisions, or only as
// docs/scheduling.md says.
#include <random>

#include "negotiator/policy/node_log.hpp"
#include "negotiator/policy/state.hpp"
#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

TEST(Scale, AJobThatNoNodeCouldHoldStartsWhenOneComes) {
  Scenario pool;
  pool.add({"node[1-20]"});
  const JobId single = pool.submit(Work().needs("TARGET.Fast"));
  const JobId gang = pool.submit(Work("ben").gang(7).needs("TARGET.Fast"));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work())));
  EXPECT_TRUE(says(pool.why(single), "cannot run on this pool"));

  pool.add({.names = "fast1", .attributes = {{"Fast", "true"}}});
  pool.pass();
  EXPECT_EQ(pool.nodesOf(single), "fast1");
  EXPECT_FALSE(pool.isRunning(gang));
  // More changes than the pool remembers one by one.
  pool.add({.names = "fast2", .attributes = {{"Fast", "true"}}});
  pool.add({"other[1-2100]"});
  pool.pass();
  EXPECT_EQ(pool.nodesOf(gang), "fast[1-2]");
}

TEST(Scale, AJobWhoseNodesHaveLeftKeepsNoOthersIdle) {
  Scenario pool;
  pool.add({"node[1-2]"});
  pool.submit(Work().cpus(3).times(2));
  const JobId gang = pool.submit(Work("ben").gang(8));
  const JobId small = pool.submit(Work());
  EXPECT_FALSE(pool.isRunning(small));
  pool.policy->nodeDown("node2", pool.now());
  pool.pass();
  EXPECT_TRUE(pool.isRunning(small));
  EXPECT_TRUE(pool.reservedNodes().empty());
  pool.policy->nodeUp(pool.offers.at("node2"), pool.now());
  pool.pass();
  EXPECT_TRUE(says(pool.why(gang), "has a reservation"));
}

TEST(Scale, FillingInSlicesGivesTheSameMatches) {
  const auto fill = [](std::size_t enoughSlots) {
    Scenario pool;
    pool.add({"node[1-10]"});
    for (const char* user : {"ana", "ben", "cy"}) {
      pool.queue(Work(user).gang(3));
      pool.queue(Work(user).times(30));
    }
    std::vector<std::pair<JobId, Placement>> matches;
    int passes = 0;
    for (bool more = true; more; ++passes) {
      const Decisions decisions = pool.policy->pass(pool.now(), enoughSlots);
      for (const Match& match : decisions.matches) matches.emplace_back(match.job, match.placement);
      more = decisions.nextPass == pool.now();
    }
    return std::pair(matches, passes);
  };
  const auto [whole, onePass] = fill(SIZE_MAX);
  const auto [sliced, severalPasses] = fill(8);
  EXPECT_EQ(whole.size(), 34);
  EXPECT_EQ(sliced, whole);
  EXPECT_EQ(onePass, 1);
  EXPECT_GE(severalPasses, 5);
}

// 400 nodes, each busy for a minute longer than the one before.
JobId fillInTurn(Scenario& pool) {
  pool.add({.names = "node[001-400]", .topology = "core:1 pu:1"});
  const JobId first = pool.queue(Work().limit(1min));
  for (int minutes = 2; minutes <= 400; ++minutes) pool.queue(Work().limit(minutes * 1min));
  pool.pass();
  return first;
}

TEST(Scale, AWideReservationStandsForASecondAndIsThenMadeAfresh) {
  Scenario pool;
  fillInTurn(pool);
  pool.submit(Work("ben").gang(200));
  const auto start = [&] { return pool.policy->reservations().at(0).start; };
  EXPECT_EQ(start(), Scenario::epoch + 200min);
  pool.end({ClusterId{400}, 0});
  pool.pass();
  EXPECT_EQ(start(), Scenario::epoch + 200min);
  pool.run(1s);
  EXPECT_EQ(start(), Scenario::epoch + 199min);
  EXPECT_TRUE(pool.reservedNodes().contains("node400"));
}

TEST(Scale, AWideReservationFollowsAtOnceWhenMuchRoomIsFreed) {
  Scenario pool;
  fillInTurn(pool);
  const JobId gang = pool.submit(Work("ben").gang(200));
  for (std::uint32_t job = 351; job <= 400; ++job) pool.end({ClusterId{job}, 0});
  pool.pass();
  EXPECT_EQ(pool.policy->reservations().at(0).start, Scenario::epoch + 150min);
  for (std::uint32_t job = 201; job <= 350; ++job) pool.end({ClusterId{job}, 0});
  pool.pass();
  EXPECT_TRUE(pool.isRunning(gang));
}

TEST(Scale, AJobForAFewNodesReservesThoseOfThemThatAreFreeSoonest) {
  Scenario pool;
  fillInTurn(pool);
  pool.submit(Work("ben").gang(2).needs(R"(member(Machine, {"node390", "node350", "node370"}))"));
  EXPECT_EQ(pool.reservedNodes(), (std::set<std::string>{"node350", "node370"}));
  EXPECT_EQ(pool.policy->reservations().at(0).start, Scenario::epoch + 370min);
}

TEST(Scale, RowsThatDifferInOneThingAreStillToldApartInAnother) {
  Scenario pool;
  pool.add({"node[1-3]"});
  const JobId first = pool.submit(Work()
                                      .times(3)
                                      .needs("Machine == Wanted")
                                      .column("RequestMemory", {"1", "2", "3"})
                                      .column("Wanted", {R"("node3")", R"("node1")", R"("node2")"}));
  EXPECT_EQ(pool.nodesOf(first) + pool.nodesOf(proc(first, 1)) + pool.nodesOf(proc(first, 2)),
            "node3node1node2");
}

TEST(Scale, AShortlistIsAlwaysTheHeadOfItsLine) {
  policy::State state{PoolConfig()};
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
  const policy::Account* account = nullptr;
  for (std::uint32_t step = 1; step <= 600; ++step) {
    const Work work = Work().cpus(static_cast<int>(1 + below(20))).set("JobPrio", std::to_string(below(3)));
    const auto cluster =
        std::make_shared<const Cluster>(Cluster{ClusterId{step}, 2, std::make_shared<classad::Ad>(work.ad)});
    const Jobs jobs{cluster, {cluster->id, 0, 2}};
    state.reader.read(jobs, Time(), [&](JobRange, const std::shared_ptr<const policy::Profile>& profile) {
      account = profile->account;
      state.backlog.add({jobs}, profile);
      return true;
    });
    const policy::UserQueue& queue = state.backlog.queue(*account);
    for (std::uint32_t changes = below(6); changes > 0 && !queue.empty(); --changes) {
      policy::Bucket& bucket =
          *std::next(queue.begin(), below(static_cast<std::uint32_t>(queue.size())))->second;
      below(5) == 0 ? state.backlog.setAside(bucket) : state.backlog.remove(JobRange::of(bucket.front()));
    }
    if (below(10) == 0) state.backlog.doubtAside();
    state.backlog.recall([&](policy::Bucket&) { return below(2) == 0; });

    const std::size_t depth = 1 + below(12);
    std::set<JobId> listed;
    std::set<JobId> expected;
    for (const policy::BackfillCandidate& candidate : state.backlog.shortlist(*account, depth))
      listed.insert(candidate.place.job);
    for (auto at = queue.begin(); at != queue.end() && expected.size() < depth; ++at)
      expected.insert(at->first.job);
    ASSERT_EQ(listed, expected) << "at step " << step;
  }
}

TEST(Scale, ANodeLogGivesExactlyWhatCameSinceOrNothing) {
  std::vector<policy::Node> nodes(20);
  policy::NodeLog log(4);
  EXPECT_FALSE(log.since(0));
  for (std::size_t added = 1; added <= nodes.size(); ++added) {
    log.add(nodes[added - 1]);
    const std::size_t back = std::min<std::size_t>(added, 4);
    const auto recent = log.since(log.count() - back).value();
    EXPECT_EQ(recent.front(), &nodes[added - back]);
    EXPECT_EQ(recent.size(), back);
  }
  EXPECT_FALSE(log.since(1));
}

}  // namespace
}  // namespace gangway
