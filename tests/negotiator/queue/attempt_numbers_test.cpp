#include "negotiator/queue/attempt_numbers.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

std::uint32_t nextNumber(const Facts& facts, std::uint32_t cluster, std::uint32_t last) {
  auto state = std::make_shared<JobState>();
  if (last > 0) state->attempt = std::make_shared<Attempt>(Attempt{.number = last});
  return AttemptNumbers(facts).next({.range = {ClusterId{cluster}, 0, 1}, .state = state});
}

TEST(AttemptNumbers, SkipAheadOnceForTheJobsOfARestoredBackup) {
  EXPECT_EQ(nextNumber({}, 7, 0), 1U);
  EXPECT_EQ(nextNumber({}, 7, 3), 4U);
  // As stores have it.
  const Facts restored{{"restores", "2 7"}};
  EXPECT_EQ(nextNumber(restored, 7, 0), 2'000'001U);
  EXPECT_EQ(nextNumber(restored, 7, 1'000'003), 2'000'004U);
  EXPECT_EQ(nextNumber(restored, 7, 2'000'004), 2'000'005U);
  EXPECT_EQ(nextNumber(restored, 8, 0), 1U);
  EXPECT_EQ(AttemptNumbers::count(2'000'005), 5U);
}

TEST(AttemptNumbers, ARestoreCountsThoseThatEitherStoreKnowsOf) {
  const Stored once{.facts = {{"restores", "1 3"}}, .counters = {.lastCluster = 9}};
  const Stored often{.facts = {{"restores", "4 5"}}, .counters = {.lastCluster = 6}};
  EXPECT_EQ(AttemptNumbers::afterRestore(once, often).second, "5 9");
  EXPECT_EQ(AttemptNumbers::afterRestore(often, {}).second, "5 6");
}

}  // namespace
}  // namespace gangway
