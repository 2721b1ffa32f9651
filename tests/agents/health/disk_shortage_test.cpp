#include "agents/health/disk_shortage.hpp"

#include <gtest/gtest.h>

namespace gangway::agent {
namespace {

class DiskShortageTest : public testing::Test {
 protected:
  static constexpr std::int64_t reserve = 1000;

  std::optional<AttemptId> culpritAt(std::int64_t free, const std::vector<DiskShortage::Holding>& holdings) {
    now += std::chrono::minutes(1);
    return shortage.observe(free, reserve, now) ? shortage.culprit(holdings) : std::nullopt;
  }

  DiskShortage shortage{1};
  Duration now{};
  AttemptId a{{ClusterId{1}, 0}, 1};
  AttemptId b{{ClusterId{2}, 0}, 1};
};

TEST_F(DiskShortageTest, AJobMayExceedItsRequestWhileThereIsRoom) {
  EXPECT_FALSE(culpritAt(reserve, {{a, 90000, 90000, 1}}));
}

TEST_F(DiskShortageTest, TheWriterIsStoppedAndNotALargerQuietJob) {
  EXPECT_EQ(culpritAt(900, {{a, 90000, 5, 1}, {b, 3000, 3000, 1}}), b);
}

TEST_F(DiskShortageTest, AJobWithinItsRequestComesLast) {
  EXPECT_EQ(culpritAt(100, {{a, 9000, 9000, 9000}, {b, 300, 300, 1}}), b);
  EXPECT_FALSE(culpritAt(reserve, {}));
  EXPECT_FALSE(culpritAt(900, {{a, 8000, 8000, 9000}}));
  EXPECT_EQ(culpritAt(400, {{a, 8500, 500, 9000}}), a);
}

TEST_F(DiskShortageTest, ASlowWriterIsFoundOverTime) {
  EXPECT_FALSE(culpritAt(990, {{a, 5000, 10, 1}}));
  EXPECT_EQ(culpritAt(890, {{a, 5100, 10, 1}}), a);
}

TEST_F(DiskShortageTest, ANeighbourIsSparedUnlessItGoesOnFillingTheDisk) {
  EXPECT_EQ(culpritAt(900, {{a, 500, 500, 1}, {b, 3000, 3000, 1}}), b);
  EXPECT_FALSE(culpritAt(700, {{a, 510, 510, 1}}));
  EXPECT_EQ(culpritAt(500, {{a, 710, 710, 1}}), a);
}

TEST_F(DiskShortageTest, NobodyIsStoppedForWhatOthersWrite) {
  for (const std::int64_t free : {900, 600, 300})
    EXPECT_FALSE(culpritAt(free, {{a, 90000, 5, 1}, {b, 20, 20, 1}}));
}

TEST_F(DiskShortageTest, JobsAreMeasuredAgainOnlyWhenItGetsWorseOrAfterAWhile) {
  EXPECT_FALSE(culpritAt(900, {}));
  EXPECT_FALSE(shortage.observe(890, reserve, now));
  EXPECT_TRUE(shortage.observe(800, reserve, now));
  EXPECT_TRUE(shortage.observe(800, reserve, now + std::chrono::minutes(1)));
}

}  // namespace
}  // namespace gangway::agent
