#include "agents/health/condition.hpp"

#include <gtest/gtest.h>

namespace gangway::agent {
namespace {

using Stage = Condition::Stage;

TEST(Condition, OnlyFailuresInARowTakeTheNodeOut) {
  Condition node(2, "");
  node.startFailed(Stage::preparing, "no disk");
  node.startWorked(Stage::preparing);
  node.startFailed(Stage::preparing, "no disk");
  EXPECT_EQ(node.unhealthyReason(), "");
  node.startFailed(Stage::preparing, "no disk");
  EXPECT_EQ(node.unhealthyReason(), "2 starts in a row failed: no disk");
}

TEST(Condition, APreparationThatWorksDoesNotExcuseTheLaunch) {
  Condition node(2, "");
  for (int start = 0; start < 2; ++start) {
    node.startWorked(Stage::preparing);
    node.startFailed(Stage::launching, "no process");
  }
  EXPECT_EQ(node.unhealthyReason(), "2 starts in a row failed: no process");
}

TEST(Condition, ACheckVouchesOnlyForWhatCameBeforeIt) {
  Condition node(3, "");
  node.checkBegins();
  node.epilogFailed("the epilog failed");
  node.checkEnds("");
  EXPECT_EQ(node.unhealthyReason(), "the epilog failed");
  node.checkBegins();
  node.checkEnds("");
  EXPECT_EQ(node.unhealthyReason(), "");
}

TEST(Condition, NoCheckVouchesForAProcessThatCannotBeKilled) {
  Condition node(3, "");
  node.setUnkillable("process 7");
  node.checkBegins();
  node.checkEnds("");
  EXPECT_EQ(node.unhealthyReason(), "process 7");
  node.setUnkillable("");
  EXPECT_EQ(node.unhealthyReason(), "");
}

TEST(Condition, ResumingEndsEveryUnhealthyReasonAndStartsTheCountAgain) {
  Condition node(2, "from before the restart");
  EXPECT_EQ(node.unhealthyReason(), "from before the restart");
  node.startFailed(Stage::preparing, "no disk");
  node.setUnkillable("process 7");
  node.setDiskFull("full");
  node.checkEnds("the check failed");
  node.resume();
  node.startFailed(Stage::preparing, "no disk");
  EXPECT_EQ(node.unhealthyReason(), "");
}

}  // namespace
}  // namespace gangway::agent
