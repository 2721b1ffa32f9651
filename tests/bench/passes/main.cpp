// The CPU time of the policy alone on large pools: filling an idle pool, a pass over a full one, and the pass
// after each of many ends. scheduling.py runs it.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>

#include "core/topology/topology.hpp"
#include "negotiator/policy/policy.hpp"

namespace gangway {
namespace {

using classad::Expr;
using classad::Value;

struct Load {
  int nodes = 0;
  int cpus = 0;
  std::uint32_t jobs = 0;
  // Each has a request of its own.
  std::uint32_t clusters = 0;
  std::uint32_t users = 0;
  // Of 2 to 512 slots.
  std::uint32_t gangs = 0;
};

template <class Work>
double millisecondsOf(Work work) {
  const std::clock_t began = std::clock();
  work();
  return static_cast<double>(std::clock() - began) * 1000 / CLOCKS_PER_SEC;
}

void addNodes(Policy& policy, const Load& load, Time now) {
  NodeOffer offer{.topology = pretendTopology(fmt::format("pack:2 numa:1 core:{} pu:1", load.cpus / 2)),
                  .memory = {std::int64_t{load.cpus} * 2048}};
  for (int node = 0; node < load.nodes; ++node) {
    offer.name = fmt::format("node{:05}", node);
    offer.attributes["Rack"] = std::to_string(node % 20);
    policy.nodeUp(offer, now);
  }
}

void addJobs(Policy& policy, const Load& load, std::mt19937& random, Time now) {
  const std::uint32_t all = load.clusters + load.gangs;
  for (std::uint32_t number = 1; number <= all; ++number) {
    const bool gang = random() % all < load.gangs;
    auto ad = std::make_shared<classad::Ad>();
    ad->set("Owner", Value(fmt::format("user{}", random() % load.users)));
    ad->set("Requirements", Expr::parse(fmt::format("TARGET.Rack != {}", random() % 40)));
    ad->set("RequestMemory", Value(500 + std::uint64_t{number} * 3000 / all));
    ad->set("JobPrio", Value(number % 50));
    if (gang) {
      ad->set("JobUniverse", Value(static_cast<int>(Universe::parallel)));
      ad->set("MaxHosts", Value(2 << random() % 9));
    }
    const std::uint32_t rows = gang ? 1 : load.jobs / load.clusters;
    policy.enqueue(
        {std::make_shared<const Cluster>(Cluster{ClusterId{number}, rows, ad}), {ClusterId{number}, 0, rows}},
        now);
  }
}

void measure(const Load& load) {
  constexpr std::size_t ends = 500;
  std::mt19937 random(1);
  Time now;
  Policy policy{PoolConfig()};
  addNodes(policy, load, now);
  const double queuing = millisecondsOf([&] { addJobs(policy, load, random, now); });
  std::vector<JobId> running;
  const auto pass = [&] {
    for (const Match& match : policy.pass(now).matches) running.push_back(match.job);
  };
  const double filling = millisecondsOf(pass);
  const std::size_t started = running.size();
  const double full = millisecondsOf(pass);
  std::vector<double> afterEnds;
  while (afterEnds.size() < ends && !running.empty()) {
    now += std::chrono::milliseconds(10);
    std::swap(running[random() % running.size()], running.back());
    policy.finished(running.back(), true, now);
    running.pop_back();
    afterEnds.push_back(millisecondsOf(pass));
  }
  std::ranges::sort(afterEnds);
  fmt::print("{:>7}{:>9}{:>9}{:>7}{:>9.0f}{:>9}{:>9.0f}{:>9.2f}{:>9.2f}{:>9.2f}\n", load.nodes, load.jobs,
             load.clusters, load.gangs, queuing, started, filling, full, afterEnds[afterEnds.size() / 2],
             afterEnds[afterEnds.size() * 99 / 100]);
  std::fflush(stdout);
}

}  // namespace
}  // namespace gangway

int main() {
  fmt::print("  nodes     jobs clusters  gangs queue ms  started  fill ms  full ms  end p50  end p99\n");
  gangway::measure({125, 4, 40'000, 2000, 10, 0});
  gangway::measure({4000, 8, 150'000, 2000, 100, 200});
  gangway::measure({4000, 8, 150'000, 150'000, 100, 200});
  gangway::measure({10'000, 8, 1'000'000, 2000, 100, 200});
}
