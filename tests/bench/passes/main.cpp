// The CPU time of the policy alone on a large pool: queuing, filling the idle pool, a pass over the full one,
// and the pass after each of many ends. It prints one JSON object, with times in milliseconds.
//
// usage: policy-passes NODES CPUS JOBS CLUSTERS USERS GANGS [whole-nodes | no-match]
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>
#include <string>
#include <vector>

#include "core/text/strings.hpp"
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
  // Gangs take whole nodes, and all jobs declare limits.
  bool wholeNodes = false;
  // All but one cluster in a hundred ask for a rack that is not there.
  bool noMatch = false;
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
    const bool matches = !load.noMatch || number % 100 == 0;
    ad->set("Requirements", Expr::parse(matches ? fmt::format("TARGET.Rack != {}", random() % 40)
                                                : fmt::format("TARGET.Rack == -{}", number)));
    if (load.wholeNodes) ad->set("MaxRuntime", Value(3600 + random() % 36'000));
    ad->set("RequestMemory", Value(500 + std::uint64_t{number} * 3000 / all));
    ad->set("JobPrio", Value(number % 50));
    if (gang) {
      ad->set("JobUniverse", Value(static_cast<int>(Universe::parallel)));
      ad->set("MaxHosts", Value(2 << random() % 9));
      ad->set("Exclusive", Value(load.wholeNodes));
    }
    const std::uint32_t rows = gang ? 1 : load.jobs / load.clusters;
    policy.enqueue(
        {std::make_shared<const Cluster>(Cluster{ClusterId{number}, rows, ad}), {ClusterId{number}, 0, rows}},
        now);
  }
}

void measure(const Load& load) {
  constexpr std::size_t ends = 2000;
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
  // A second on, so that no reservation stands from the pass before.
  now += std::chrono::seconds(1);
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
  const auto quantile = [&](std::size_t percent) {
    return afterEnds.empty() ? 0 : afterEnds[(afterEnds.size() - 1) * percent / 100];
  };
  fmt::print(R"({{"queue": {:.1f}, "started": {}, "fill": {:.2f}, "full": {:.3f}, )"
             R"("end_p50": {:.3f}, "end_p99": {:.3f}, "end_max": {:.3f}}})"
             "\n",
             queuing, started, filling, full, quantile(50), quantile(99), quantile(100));
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::vector<std::uint32_t> sizes;
  for (const std::string& word : words) {
    if (const auto size = gangway::parseInteger(word); size >= 0)
      sizes.push_back(static_cast<std::uint32_t>(*size));
  }
  if (sizes.size() != 6 || std::count(sizes.begin(), sizes.end() - 1, 0U) > 0) {
    fmt::print(stderr,
               "usage: policy-passes NODES CPUS JOBS CLUSTERS USERS GANGS [whole-nodes | no-match]\n");
    return 2;
  }
  gangway::measure({static_cast<int>(sizes[0]), static_cast<int>(sizes[1]), sizes[2], sizes[3], sizes[4],
                    sizes[5], words.back() == "whole-nodes", words.back() == "no-match"});
}
