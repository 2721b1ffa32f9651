#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tests/simulation/storm.hpp"

namespace gangway::simulation {
namespace {

TEST(FaultSimulation, NoSeedBreaksAPromise) {
  Outcome total;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    const Outcome outcome = runSeed(seed);
    ASSERT_EQ(outcome.failure, "") << "see fault-simulation --replay " << seed;
    total.jobs += outcome.jobs;
    total.faults += outcome.faults;
    total.thaws += outcome.thaws;
  }
  EXPECT_GT(total.jobs, 1500U);
  EXPECT_GT(total.faults, 4000U);
  EXPECT_GT(total.thaws, 100U);
}

TEST(FaultSimulation, ASeedReplaysStepForStep) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Outcome traced = runSeed(seed, Bug::none, true);
    EXPECT_EQ(runSeed(seed).steps, traced.steps);
    EXPECT_EQ(runSeed(seed, Bug::none, true).trace, traced.trace);
    EXPECT_NE(runSeed(seed + 1, Bug::none, true).trace, traced.trace);
  }
}

class PlantedBug : public testing::TestWithParam<NamedBug> {};

TEST_P(PlantedBug, BreaksItsPromiseAndReplays) {
  const auto& [name, bug, promise] = GetParam();
  // The seeds that find the rarest bugs come first. A change may outdate them, which costs only time.
  std::vector<std::uint64_t> seeds{3442, 431, 1686};
  for (std::uint64_t seed = 0; seed < 20'000; ++seed) seeds.push_back(seed);
  for (const std::uint64_t seed : seeds) {
    const Outcome outcome = runSeed(seed, bug);
    if (outcome.broken != promise) continue;
    EXPECT_TRUE(runSeed(seed, bug, true).trace.ends_with(outcome.failure + "\n"));
    EXPECT_EQ(runSeed(seed).failure, "") << "the seed fails without the bug";
    return;
  }
  FAIL() << "no seed finds " << name;
}

INSTANTIATE_TEST_SUITE_P(FaultSimulation, PlantedBug, testing::ValuesIn(bugs), [](const auto& test) {
  std::string name(test.param.name);
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace gangway::simulation
